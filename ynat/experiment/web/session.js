// Who is playing, and their progress, which is kept in the browser after every trial.

// Prolific's name first. SONA's link is usually set up with id=%SURVEY_CODE%.
const ID_PARAMETERS = ["prolific_pid", "participant", "survey_code", "sona_id", "id"];

function participantFromUrl() {
  const given = [...Object.entries(window.jatos?.urlQueryParameters ?? {}), ...new URLSearchParams(location.search)];
  // A placeholder that the recruiting site did not fill in would give everyone the same ID.
  const filled = given.filter(([, value]) => String(value).trim() && !/^(\{\{.*\}\}|%.*%)$/.test(value));
  const found = ID_PARAMETERS.flatMap((name) => filled.filter(([key]) => key.toLowerCase() === name));
  return found.length ? String(found[0][1]).trim() : null;
}

class Session {
  constructor(participant) {
    this.participant = participant;
    this.key = `ynat:${PLAN.id}:${window.jatos?.studyId ?? ""}:${participant}`;
    // `done` counts finished steps. `results` holds what the player did on each main trial.
    this.progress = this.stored() ?? { format: 1, done: 0, results: [], sent: false };
    this.save();
  }

  stored() {
    try {
      return JSON.parse(localStorage.getItem(this.key));
    } catch {
      return null;
    }
  }

  save() {
    // Another tab has got further. Join it, and don't overwrite its trials.
    if (this.stored()?.done > this.progress.done) return location.reload();
    try {
      localStorage.setItem(this.key, JSON.stringify(this.progress));
      this.saving = true;
    } catch {
      this.saving = false;
    }
  }

  finishStep(step, row) {
    if (this.stored()?.done > step) return location.reload();
    this.progress.done = step + 1;
    if (row) this.progress.results.push({ sequence: row.sequence, points: row.points, reward: row.reward, rt_ms: row.rt_ms });
    this.save();
  }

  get total() {
    return this.progress.results.reduce((sum, result) => sum + result.reward, 0);
  }

  get csv() {
    const trials = PLAN.blocks.flat();
    return toCsv(PLAN.rules, this.participant, this.progress.results.map((result, place) => ({ ...trials[place], ...result })));
  }
}
