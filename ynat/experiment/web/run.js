// One person's visit. It is kept in the browser after every move, and only the newest tab may write to it.

const SITE = `ynat:${PLAN.id}:`;
const OWNER = `${SITE}tab`;

class Run {
  static async open(participant, session, onReplaced) {
    const run = new Run(participant, session, onReplaced);
    // `done` counts finished steps. `rows` holds what happened on each main trial, and `open` on the one being played.
    const fresh = async () => ({ ...(await deal(participant)), started: Date.now(), done: 0, rows: [], open: null, answers: {}, events: {} });
    const stored = run.stored(run.key);
    run.progress = stored ?? (await fresh());
    if (stored) run.note("reloads");
    if (run.progress.open) run.record(run.progress.open.step, run.progress.open.row);
    run.save();
    return run;
  }

  constructor(participant, session, onReplaced) {
    Object.assign(this, { participant, session, onReplaced, tab: Math.random(), isReplaced: false });
    this.key = SITE + JSON.stringify([window.jatos?.studyId, participant, session]);
    this.store(OWNER, this.tab);
    window.addEventListener("storage", () => this.checkOwner());
    window.addEventListener("blur", () => this.note("focus_lost"));
  }

  stored(key) {
    try {
      return JSON.parse(localStorage.getItem(key));
    } catch {
      return null;
    }
  }

  store(key, value) {
    try {
      localStorage.setItem(key, JSON.stringify(value));
      this.isSaving = true;
    } catch {
      this.isSaving = false;
    }
  }

  checkOwner() {
    if (this.isReplaced || (this.stored(OWNER) ?? this.tab) === this.tab) return;
    this.isReplaced = true;
    this.onReplaced();
  }

  save() {
    this.checkOwner();
    if (!this.isReplaced && this.progress) this.store(this.key, this.progress);
  }

  forget() {
    this.progress = null;
    if (this.isSaving) localStorage.removeItem(this.key);
  }

  get elapsed() {
    return Date.now() - this.progress.started;
  }

  // Something that happened since the last main trial. The next one's row says how often, and when first.
  note(event) {
    if (!this.progress) return;
    const { events } = this.progress;
    events[event] = (events[event] ?? 0) + 1;
    events[`${event}_ms`] ??= this.elapsed;
    this.save();
  }

  // If the page is left now, the trial counts as this: a time-out. So a reload brings no second try.
  leaveOpen(step, row) {
    this.progress.open = { step, row: { ...row, reward: 0, interrupted: 1 } };
    this.save();
  }

  record(step, row) {
    this.progress.rows.push({ interrupted: 0, reloads: 0, focus_lost: 0, ...this.progress.events, ...row });
    Object.assign(this.progress, { open: null, events: {} });
    this.finish(step);
  }

  finish(step) {
    this.progress.done = step + 1;
    this.save();
  }

  get version() {
    return PLAN.versions[this.progress.version];
  }

  // A design without sessions is played whole at every visit.
  blocksOf(visit) {
    const own = this.version.blocks.filter(({ session }) => session === null || session === visit);
    return own.map(({ number, trials }) => PLAN.blocks[trials].map((trial) => ({ ...trial, block: number })));
  }

  get blocks() {
    return this.blocksOf(this.session);
  }

  get total() {
    return this.progress.rows.reduce((sum, row) => sum + row.reward, 0);
  }

  // A trial's row never changes, so however often this is sent, the reader sees each trial once.
  get csv() {
    const { rows, started, dealtBy, answers } = this.progress;
    const trials = this.blocks.flat();
    const shared = { participant: this.participant, session: this.session, date: new Date(started).toISOString(), version: this.version.name, dealt_by: dealtBy };
    const table = rows.map((row, place) => ({ ...trials[place], ...shared, ...row }));
    if (table.length) table.at(-1)[PLAN.rules.answersColumn] = JSON.stringify(answers);
    return toCsv(PLAN.columns, table);
  }
}
