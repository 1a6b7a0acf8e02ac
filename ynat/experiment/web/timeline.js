// The experiment as a list of steps, each a node of a jsPsych timeline. A reload resumes at the first unfinished one.

const TRAINING_FEEDBACK_MS = 2000;
const TRAINING_VIEWS = [{}, { circles: true }, { circles: true, goal: true }];
const FULL_VIEW = { circles: true, goal: true, das: true };
const FOR_EVER = new Promise(() => {});

// A jsPsych plugin that runs a function of the display and ends when its promise does.
class Step {
  static info = { name: "ynat-step", version: "1", parameters: { run: { type: jsPsychModule.ParameterType.FUNCTION } }, data: {} };

  async trial(display, trial, onLoad) {
    onLoad();
    await trial.run(display);
    return {};
  }
}

const step = (run) => ({ type: Step, run });
const ifAny = (items, ...trials) => ({ timeline: items.length ? trials : [step(() => {})] });
const withButtons = (lines, choices) => ({ type: jsPsychHtmlButtonResponse, stimulus: screen(lines).outerHTML, choices: choices.map(escaped), button_layout: "flex" });

// No trial begins while nobody can see it.
function visible() {
  return new Promise((resolve) => (document.hidden ? document.addEventListener("visibilitychange", resolve, { once: true }) : resolve()));
}

function consent(run) {
  let agrees = true;
  const asking = { ...withButtons(TEXT.consent, [TEXT.agree, TEXT.decline]), on_finish: (data) => (agrees = data.response === 0) };
  const outcome = step((display) => {
    if (agrees) return (run.progress.answers.consented = new Date().toISOString());
    run.forget();
    show(display, TEXT.declined, {}, ...(window.jatos ? [] : [button(TEXT.nextParticipant, () => location.assign(forNextParticipant()))]));
    if (window.jatos) jatos.endStudyAjax(false, "No consent");
    return FOR_EVER;
  });
  return ifAny(TEXT.consent, asking, outcome);
}

// The questions come again, with the rules, until every answer is right.
function comprehension(run) {
  let attempts = 0;
  const questions = {
    type: jsPsychSurveyMultiChoice,
    preamble: () => screen(attempts ? TEXT.checkAgain : TEXT.checkIntro).outerHTML,
    questions: TEXT.check.map(({ question, options }) => ({ prompt: escaped(filled(question)), options: options.map(escaped), required: true })),
    button_label: escaped(TEXT.proceedByTouch),
  };
  function isWrong(data) {
    attempts += 1;
    run.progress.answers.check_attempts = (run.progress.answers.check_attempts ?? 0) + 1;
    run.save();
    return data.last(1).values()[0].response_index.some((index, place) => TEXT.check[place].options[index] !== TEXT.check[place].answer);
  }
  return ifAny(TEXT.check, { timeline: [questions], loop_function: isWrong });
}

function questionnaires(run, jsPsych, when) {
  let pages = 0;
  let first;
  // A page is numbered by where it is written, so that one which is skipped does not shift the others.
  const numbered = (node) => {
    if (Array.isArray(node)) return node.map(numbered);
    return node.timeline ? { ...node, timeline: numbered(node.timeline) } : { ...node, data: { ...node.data, ynatPage: `${when}_${++pages}` } };
  };
  const timeline = numbered(QUESTIONNAIRES[when]?.(jsPsych) ?? []);

  function keep() {
    const { answers } = run.progress;
    const unused = (name) => (name in answers ? unused(`${name}_again`) : name);
    for (const { response, ynatPage, name: page = ynatPage } of jsPsych.data.get().values().slice(first)) {
      // jsPsych calls a question without a name Q0, Q1 and so on, on every page anew.
      const column = (name) => (/^Q\d+$/.test(name) ? `${page}_${name}` : name);
      for (const [name, value] of Object.entries(response?.constructor === Object ? response : { [page]: response })) {
        if (value !== undefined) answers[unused(column(name))] = value;
      }
    }
  }
  return ifAny(timeline, step(() => (first = jsPsych.data.get().count() + 1)), ...timeline, step(keep));
}

// Each step is a function of its own place, which gives its node.
function steps(run, jsPsych) {
  const { rules } = PLAN;
  const { blocks } = run;
  const once = (node) => (place) => ({ timeline: [node], on_timeline_finish: () => run.finish(place) });
  const page = (lines, values = () => ({}), more = () => []) =>
    once(step((display) => read(display, run.isSaving ? lines : [...lines, TEXT.notSaved], { blocks: blocks.length, ...values() }, ...more())));
  const play = async (display, trial, view, listeners) => {
    await visible();
    if (run.isReplaced) await FOR_EVER;
    return playTrial(display, rules, trial, { showValues: TEXT.showValues, buttons: usesTouch(), feedbackMs: rules.feedbackMs, ...view }, listeners);
  };
  const rehearse = (trial, view) => once(step((display) => play(display, trial, view, {})));
  const playForPay = (trial, isLast) => (place) =>
    step((display) => {
      let onset_ms;
      const onMove = (row) => run.leaveOpen(place, { ...row, onset_ms: (onset_ms ??= run.elapsed) });
      function onResult(row) {
        run.record(place, { ...row, onset_ms });
        // The first trial goes at once, so that someone who quits in the first block leaves a trace.
        if (isLast || run.progress.rows.length === 1) sendSoFar(run);
      }
      return play(display, trial, { ...(trial.forced ? {} : FULL_VIEW), responseMs: rules.responseMs, total: run.total }, { onMove, onResult });
    });
  const anyBonus = blocks.flat().some((trial) => trial.bonus);
  function notices(block) {
    const forced = block.filter((trial) => trial.forced).length;
    const bonus = anyBonus && forced < block.length ? [block[0].bonus ? TEXT.bonusBlock : TEXT.plainBlock] : [];
    return [...(forced ? TEXT.forcedBlock : []), ...bonus];
  }

  return [
    once(consent(run)),
    once(questionnaires(run, jsPsych, "before")),
    page([...TEXT.welcome, TEXT.whose], () => ({ participant: run.participant, session: run.session })),
    ...PLAN.training.flatMap((trials, stage) => [
      page(TEXT.training[stage], undefined, () => (stage === 1 ? [legend()] : [])),
      ...trials.map((trial) => rehearse(trial, { ...(TRAINING_VIEWS[stage] ?? FULL_VIEW), responseMs: null, feedbackMs: TRAINING_FEEDBACK_MS })),
    ]),
    once(comprehension(run)),
    ...PLAN.practice.flatMap((block, place) => [
      page([...TEXT.practice, ...notices(block)], () => ({ block: place + 1, blocks: PLAN.practice.length, seconds: rules.practiceResponseMs / 1000 })),
      ...block.map((trial) => rehearse(trial, { ...FULL_VIEW, responseMs: rules.practiceResponseMs })),
    ]),
    page(TEXT.main, () => ({ seconds: rules.responseMs / 1000 })),
    ...blocks.flatMap((block, place) => [
      page([...TEXT.nextBlock, ...notices(block)], () => ({ block: place + 1, total: run.total })),
      ...block.map((trial) => playForPay(trial, trial === block.at(-1))),
    ]),
    once(questionnaires(run, jsPsych, "after")),
    once(step((display) => (run.isReplaced ? FOR_EVER : deliver(display, run)))),
    once(ifAny(TEXT.debriefing, withButtons(TEXT.debriefing, [TEXT.proceedByTouch]))),
  ].map((node, place) => node(place));
}
