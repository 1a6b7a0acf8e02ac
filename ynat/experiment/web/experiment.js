// The experiment's timeline, on jsPsych.

const UPLOAD_PATIENCE_MS = 30000;
const TRAINING_FEEDBACK_MS = 2000;
const TRAINING_VIEWS = [{}, { circles: true }, { circles: true, goal: true }];
const FULL_VIEW = { circles: true, goal: true, das: true };

// A jsPsych plugin that runs a function of the display and ends when its promise does.
class Step {
  static info = { name: "ynat-step", version: "1", parameters: { run: { type: jsPsychModule.ParameterType.FUNCTION } }, data: {} };

  async trial(display, trial, onLoad) {
    onLoad();
    return (await trial.run(display)) ?? {};
  }
}

function show(display, lines, values = {}, ...more) {
  const keys = Object.fromEntries(Object.entries(TEXT.keys).map(([move, key]) => [move, key.toUpperCase()]));
  const known = { ...PLAN.rules, ...keys, blocks: PLAN.blocks.length, ...values };
  const paragraphs = lines.map((line) => element("p", {}, line.replace(/\{(\w+)\}/g, (whole, name) => known[name] ?? whole)));
  display.replaceChildren(element("div", { class: "ynat-screen" }, ...paragraphs, ...more));
}

function read(display, lines, values, ...more) {
  const listening = new AbortController();
  return new Promise((resolve) => {
    show(display, lines, values, ...more, element("button", { type: "button", click: () => resolve() }, TEXT.proceed));
    document.addEventListener("keydown", (event) => event.key === " " && !event.repeat && resolve(), { signal: listening.signal });
  }).finally(() => listening.abort());
}

function legend() {
  const values = PLAN.rules.values;
  const parts = values.flatMap((value, place) => [
    ...circle(value, place + 0.5, 0.45, TEXT.showValues).slice(0, 1),
    element("text", { x: place + 0.5, y: 1.25 }, signed(value)),
  ]);
  return element("svg", { class: "ynat-legend", viewBox: `0 0 ${values.length} 1.6` }, ...parts);
}

// Each step is a function of the display and of `finish`, which saves the progress.
function steps(session) {
  const { rules } = PLAN;
  const page = (lines, values = () => ({}), more = () => []) => async (display, finish) => {
    await read(display, session.saving ? lines : [...lines, TEXT.notSaved], values(), ...more());
    finish();
  };
  const play = (trial, view, counts = false) => (display, finish) => {
    const shown = { showValues: TEXT.showValues, buttons: matchMedia("(pointer: coarse)").matches, feedbackMs: rules.feedbackMs, ...view };
    return playTrial(display, rules, trial, counts ? { ...shown, total: session.total } : shown, (row) => finish(counts ? row : null));
  };
  const anyBonus = PLAN.blocks.flat().some((trial) => trial.bonus);
  const notice = (block) => (anyBonus ? [block[0].bonus ? TEXT.bonusBlock : TEXT.plainBlock] : []);

  return [
    page(TEXT.welcome),
    ...PLAN.training.flatMap((trials, stage) => [
      page(TEXT.training[stage], undefined, () => (stage === 1 ? [legend()] : [])),
      ...trials.map((trial) => play(trial, { ...(TRAINING_VIEWS[stage] ?? FULL_VIEW), responseMs: null, feedbackMs: TRAINING_FEEDBACK_MS })),
    ]),
    ...PLAN.practice.flatMap((block, place) => [
      page([...TEXT.practice, ...notice(block)], () => ({ block: place + 1, blocks: PLAN.practice.length, seconds: rules.practiceResponseMs / 1000 })),
      ...block.map((trial) => play(trial, { ...FULL_VIEW, responseMs: rules.practiceResponseMs })),
    ]),
    page(TEXT.main, () => ({ seconds: rules.responseMs / 1000 })),
    ...PLAN.blocks.flatMap((block, place) => [
      page([...TEXT.nextBlock, ...notice(block)], () => ({ block: place + 1, total: session.total })),
      ...block.map((trial) => play(trial, { ...FULL_VIEW, responseMs: rules.responseMs }, true)),
    ]),
  ];
}

async function deliver(display, session) {
  const values = { total: session.total };
  const button = (label, click) => element("button", { type: "button", click }, label);
  const save = () => download(session.participant, session.csv);
  if (window.jatos) {
    show(display, TEXT.sending);
    try {
      const silence = new Promise((_, reject) => setTimeout(reject, UPLOAD_PATIENCE_MS));
      // A reload starts a new result on JATOS, so sending again would duplicate the participant.
      if (!session.progress.sent) await Promise.race([jatos.submitResultData(session.csv), silence]);
    } catch {
      save();
      const choices = [button(TEXT.download, save), button(TEXT.retry, () => deliver(display, session)), button(TEXT.finish, () => jatos.endStudy())];
      return show(display, [TEXT.uploadFailed, ...TEXT.downloaded], values, ...choices);
    }
    session.progress.sent = true;
    session.save();
    show(display, TEXT.sent, values, button(TEXT.download, save));
    return jatos.endStudy();
  }
  save();
  const leave = () => location.assign(TEXT.completionUrl.replace("{participant}", encodeURIComponent(session.participant)));
  show(display, TEXT.downloaded, values, button(TEXT.download, save), ...(TEXT.completionUrl ? [button(TEXT.finish, leave)] : []));
}

function askForId() {
  return new Promise((resolve) => {
    const input = element("input", { required: "", pattern: ".*\\S.*", maxlength: 100, "aria-label": TEXT.askId[0] });
    function submit(event) {
      event.preventDefault();
      const address = new URL(location.href);
      address.searchParams.set("participant", input.value.trim());
      history.replaceState(null, "", address); // so that a reload resumes
      resolve(input.value.trim());
    }
    const display = element("div", { class: "jspsych-display-element jspsych-content" });
    document.body.replaceChildren(display);
    show(display, TEXT.askId, {}, element("form", { submit }, input, element("button", {}, TEXT.start)));
    input.focus();
  });
}

async function main() {
  document.title = TEXT.title;
  document.documentElement.lang = TEXT.language;
  const session = new Session(participantFromUrl() ?? (await askForId()));
  const { done } = session.progress;
  const remaining = steps(session).map((step, place) => (display) => step(display, (row) => session.finishStep(place, row))).slice(done);
  const greeting = done && remaining.length ? [(display) => read(display, TEXT.resumed)] : [];
  const ending = (display) => new Promise(() => deliver(display, session)); // the last screen stays
  initJsPsych().run([...greeting, ...remaining, ending].map((run) => ({ type: Step, run })));
}

if (window.jatos) jatos.onLoad(main);
else window.addEventListener("load", main);
