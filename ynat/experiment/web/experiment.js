// From opening the page to running the timeline.

function showFault(message) {
  wholePage().append(element("div", { class: "ynat-screen", role: "alert" }, element("p", {}, "The experiment can't run."), element("p", {}, message)));
}

function loadScript(src) {
  return new Promise((resolve, reject) => {
    const error = () => reject(new Error(`questionnaires.js names the plugin ${src}, which can't be loaded.`));
    document.head.append(element("script", { src, load: resolve, error }));
  });
}

async function main() {
  const fault = completeTexts();
  if (fault) return showFault(fault);
  for (const plugin of QUESTIONNAIRES.plugins ?? []) await loadScript(plugin);
  document.title = TEXT.title;
  document.documentElement.lang = TEXT.language;

  const participant = fromLink(...ID_PARAMETERS) ?? (await askForId(wholePage()));
  const session = sessionFromLink();
  const run = await Run.open(participant, session, () => show(wholePage(), TEXT.otherTab));
  if (!run.blocks.length) return showFault(`The design has no session ${session}. Correct session= in the link.`);

  const jsPsych = initJsPsych({ display_element: wholePage(), on_trial_start: ignoreTapsBriefly });
  const { done } = run.progress;
  const remaining = steps(run, jsPsych).slice(done);
  const someoneElse = window.jatos ? [] : [button(TEXT.someoneElse, () => location.assign(forNextParticipant()))];
  const greeting = step((display) => read(display, [...TEXT.resumed, TEXT.whose], { participant, session }, ...someoneElse));
  const ending = step((display) => (showEnd(display, run, !remaining.length), FOR_EVER));
  if (run.progress.rows.length && !run.progress.sent) sendSoFar(run);
  try {
    await jsPsych.run([...(done && remaining.length ? [greeting] : []), ...remaining, ending]);
  } catch (error) {
    // A faulty questionnaire must not cost the trials that came before it.
    if (!run.progress.rows.length) throw error;
    await deliver(wholePage(), run);
    showEnd(wholePage(), run, false);
    document.querySelector(".ynat-screen").append(element("p", { role: "alert" }, `A page could not be shown: ${error.message}`));
  }
}

const start = () => main().catch((error) => showFault(error.stack?.includes("questionnaires.js") ? `questionnaires.js: ${error.message}` : error.message));
if (window.jatos) jatos.onLoad(start);
else window.addEventListener("load", start);
