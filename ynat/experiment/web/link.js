// What the address says: who is playing, which visit this is, and which version of the design they get.

// Prolific's name first. SONA's link is usually set up with id=%SURVEY_CODE%.
const ID_PARAMETERS = ["prolific_pid", "participant", "survey_code", "sona_id", "id"];
const DEALING_TRIES = 6;

function fromLink(...names) {
  const given = [...Object.entries(window.jatos?.urlQueryParameters ?? {}), ...new URLSearchParams(location.search)];
  // A placeholder that the recruiting site did not fill in would give everyone the same ID.
  const real = given.filter(([, value]) => String(value).trim() && !/^(\{\{.*\}\}|%.*%)$/.test(value));
  const found = names.flatMap((name) => real.filter(([key]) => key.toLowerCase() === name));
  return found.length ? String(found[0][1]).trim() : null;
}

// This address with other values. A null removes one.
function linkWith(values) {
  const address = new URL(location.href);
  for (const key of [...address.searchParams.keys()]) if (key.toLowerCase() in values) address.searchParams.delete(key);
  for (const [name, value] of Object.entries(values)) if (value !== null) address.searchParams.set(name, value);
  return address;
}

// A session in the lab's own link holds for everyone. One that the last person went on to does not.
function forNextParticipant() {
  const cleared = Object.fromEntries([...ID_PARAMETERS, "version", "first_session"].map((name) => [name, null]));
  return linkWith({ ...cleared, session: fromLink("first_session") ?? fromLink("session") });
}

function forNextVisit(session) {
  return linkWith({ session, first_session: fromLink("first_session") ?? sessionFromLink() });
}

// Spelled as the reader does, so that session=02 and session=2 are one visit.
function sessionFromLink() {
  return (fromLink("session") ?? "1").toLowerCase().replace(/^ses-/, "").replace(/^0+(?=\d+$)/, "");
}

function askForId(display) {
  return new Promise((resolve) => {
    const input = element("input", { required: "", pattern: ".*\\S.*", maxlength: 100, autocomplete: "off", "aria-label": TEXT.askId[0] });
    function submit(event) {
      event.preventDefault();
      history.replaceState(null, "", linkWith({ participant: input.value.trim() })); // so that a reload resumes
      resolve(input.value.trim());
    }
    show(display, TEXT.askId, {}, element("form", { submit }, input, element("button", {}, TEXT.start)));
    input.focus();
  });
}

// The version's place in the plan, and how it was dealt.
async function deal(participant) {
  const count = PLAN.versions.length;
  const own = PLAN.versions.findIndex((version) => version.name.toLowerCase() === participant.toLowerCase());
  if (own >= 0 || count === 1) return { version: Math.max(own, 0), dealtBy: "name" };
  const number = Number(fromLink("version"));
  if (Number.isSafeInteger(number) && number > 0) return { version: (number - 1) % count, dealtBy: "link" };
  for (let attempt = 1; window.jatos && attempt <= DEALING_TRIES; attempt++) {
    try {
      const turn = jatos.batchSession.get("ynatDealt") ?? 0;
      await jatos.batchSession.set("ynatDealt", turn + 1); // JATOS refuses this if someone else has just taken the turn
      return { version: turn % count, dealtBy: "jatos" };
    } catch {
      await new Promise((resolve) => setTimeout(resolve, 300 * attempt * Math.random()));
    }
  }
  return { version: Math.floor(Math.random() * count), dealtBy: "chance" };
}
