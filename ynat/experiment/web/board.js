// The board and one trial on it. The experiment and the book's playable block share this file.
// The rules come from Python, as `rules`.

function element(tag, attributes = {}, ...children) {
  const drawn = ["svg", "rect", "circle", "path", "text"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const signed = (value) => String(value).replace("-", "−");
const usesTouch = () => matchMedia("(pointer: coarse)").matches;
const keyName = (move) => TEXT.keys[move].toUpperCase();
const gridOf = (trial) => trial.grid.split(" ").map(Number);
const fieldsOf = (rules, moves) => [...moves].map((_, place) => rules.paths[moves.slice(0, place + 1)]);
const pointsOf = (rules, trial, moves) => fieldsOf(rules, moves).reduce((sum, field) => sum + gridOf(trial)[field], 0);
const rewardOf = (rules, trial, points) => Math.max(0, rules.maxReward - rules.costPerPoint * Math.abs(trial.goal - points));
const bonusOf = (trial, moves) => (moves === trial.default ? trial.bonus * trial.bonus_value : 0);
const expectedReward = (rules, trial, moves) => rewardOf(rules, trial, pointsOf(rules, trial, moves)) + bonusOf(trial, moves);
const noise = (rules) =>
  Math.round(rules.noiseSd * Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random()));

function circle(value, x, y, showValues) {
  // In OKLCH, equal steps of lightness look equal.
  const hue = showValues ? (value > 0 ? 62 : 295) : value > 0 ? 145 : 27;
  const lightness = 101 - Math.min(Math.abs(value), 60) * 1.12;
  const fill = `oklch(${lightness}% ${Math.min(0.13, (100 - lightness) / 170)} ${hue})`;
  const disc = element("circle", { cx: x, cy: y, r: 0.36, fill, stroke: "#555", "stroke-width": 0.01 });
  const ink = lightness < 60 ? "#fff" : "#000";
  return showValues ? [disc, element("text", { x, y, fill: ink }, signed(value))] : [disc];
}

function drawGrid(rules, trial, view, state) {
  const place = (field) => [(field % rules.side) + 0.5, Math.floor(field / rules.side) + 0.5];
  const visited = fieldsOf(rules, state.moves);
  const highlighted = fieldsOf(rules, trial.forced || (view.das ? trial.default : ""));
  const svg = element("svg", { viewBox: `-0.02 -0.02 ${rules.side + 0.04} ${rules.side + 0.04}`, role: "img", "aria-label": TEXT.title });
  gridOf(trial).forEach((value, field) => {
    const [x, y] = place(field);
    const fill = highlighted.includes(field) ? (trial.forced ? "#ffe2a8" : "#b4b4b4") : "#fff";
    svg.append(element("rect", { x: x - 0.5, y: y - 0.5, width: 1, height: 1, fill, stroke: "#777", "stroke-width": 0.02 }));
    if (view.circles && field !== rules.start && !visited.includes(field)) svg.append(...circle(value, x, y, view.showValues));
    else if (visited.includes(field)) svg.append(element("circle", { cx: x, cy: y, r: 0.07, fill: "#555" }));
  });
  // Two paths can cross the same fields, so a forced one is numbered.
  if (trial.forced) {
    const steps = highlighted.map((field, step) => element("text", { x: place(field)[0], y: place(field)[1], class: "ynat-centre" }, step + 1));
    svg.append(...steps.slice(visited.length));
  }
  const [x, y] = place(rules.start);
  const announcing = state.phase === "start" && view.das;
  const centre = announcing ? pointsOf(rules, trial, trial.default) : view.circles ? state.lastCircle : null;
  const fill = announcing ? (trial.bonus ? "#1f5fd0" : "#666") : "#222";
  if (centre !== null) svg.append(element("text", { x, y, fill, class: "ynat-centre" }, signed(centre)));
  if (!announcing) {
    const [left, top] = place(visited.at(-1) ?? rules.start);
    const d = `M${left} ${top} l0.28 -0.18 a0.33 0.33 0 1 0 0 0.36 z`;
    svg.append(element("path", { d, fill: "#f5c400", stroke: "#222", "stroke-width": 0.025 }));
  }
  return svg;
}

function drawBoard(rules, trial, view, state) {
  const result = state.phase === "feedback" ? state.result : null;
  const bar = (kind, size) => element("span", { class: kind, style: `width: ${(80 * size) / rules.maxReward}%` });
  const steps = Array.from({ length: rules.length }, (_, step) => element("span", { class: step < state.moves.length ? "done" : "" }));
  const earned = result && (view.goal || trial.forced) ? `${TEXT.reward}: ${result.reward - state.bonus}` + (state.bonus ? ` + ${TEXT.bonus}: ${state.bonus}` : "") : "";
  const line = (shown, label, value) => element("div", {}, shown ? `${label}:\u00a0${signed(value)}` : "");
  return [
    element(
      "div",
      { class: "ynat-top" },
      element("div", {}, line(view.goal, TEXT.goal, trial.goal), line(view.circles, TEXT.sum, state.points)),
      element("div", { class: "ynat-total" }, line(view.total !== undefined, TEXT.total, view.total + (result?.reward ?? 0))),
    ),
    drawGrid(rules, trial, view, state),
    element(
      "div",
      { class: "ynat-bottom" },
      element("div", { class: "ynat-steps" }, ...steps),
      element("div", { class: "ynat-bar" }, ...(earned ? [bar("reward", result.reward - state.bonus), bar("bonus", state.bonus)] : [])),
    ),
    element("div", { class: `ynat-message ${state.warning ? "warning" : ""}`, role: "status" }, state.warning || earned),
  ];
}

// On a layout without Latin letters, such as the Russian, a key counts by where it lies.
function moveOf(event) {
  const find = (matches) => Object.keys(TEXT.keys).find((move) => matches(keyName(move)));
  return find((key) => key === event.key.toUpperCase()) ?? (/^[a-z]$/i.test(event.key) ? undefined : find((key) => `Key${key}` === event.code));
}

// Play one trial in `parent`, and give what the player did. `view` says what is shown and how long the phases last; a
// `responseMs` of null means no deadline. `onMove` hears of the start and of each key, and `onResult` of the end, before
// the feedback.
function playTrial(parent, rules, trial, view, { onMove, onResult } = {}) {
  const state = { phase: "start", moves: "", points: 0, lastCircle: null, bonus: 0, warning: "", result: null };
  const timing = { illegal_moves: 0 };
  const picture = element("div", { class: "ynat-picture" });
  const board = element("div", { class: "ynat-board" }, picture);
  const listening = new AbortController();
  let opened, deadline;

  return new Promise((resolve) => {
    function draw() {
      board.dataset.phase = state.phase;
      picture.replaceChildren(...drawBoard(rules, trial, view, state));
    }

    function open() {
      state.phase = "response";
      opened = performance.now();
      if (view.responseMs !== null) deadline = setTimeout(close, view.responseMs);
      draw();
    }

    function move(letter) {
      if (state.phase !== "response") return;
      const time = Math.round(performance.now() - opened);
      if (view.responseMs !== null && time > view.responseMs) return close();
      const field = rules.paths[state.moves + letter];
      const isAllowed = trial.forced ? trial.forced.startsWith(state.moves + letter) : field !== undefined;
      state.warning = isAllowed ? "" : trial.forced ? TEXT.followPath : TEXT.illegal;
      if (isAllowed) {
        state.moves += letter;
        state.lastCircle = gridOf(trial)[field] + noise(rules);
        state.points += state.lastCircle;
        timing[`move${state.moves.length}_ms`] = time;
      } else timing.illegal_moves += 1;
      if (state.moves.length === rules.length) return close();
      onMove?.({ sequence: state.moves, ...timing });
      draw();
    }

    function close() {
      clearTimeout(deadline);
      listening.abort();
      const completed = state.moves.length === rules.length;
      if (completed && !trial.forced && Math.random() < rules.bonusChance) state.bonus = bonusOf(trial, state.moves) / rules.bonusChance;
      const earned = trial.forced ? rules.forcedReward : rewardOf(rules, trial, state.points) + state.bonus;
      state.result = {
        sequence: state.moves,
        points: completed && !trial.forced ? state.points : null,
        reward: completed ? earned : 0,
        rt_ms: completed ? timing[`move${rules.length}_ms`] : view.responseMs,
        ...timing,
      };
      Object.assign(state, { phase: "feedback", warning: completed ? "" : TEXT.tooSlow });
      draw();
      onResult?.(state.result);
      setTimeout(() => resolve(state.result), view.feedbackMs);
    }

    function onKey(event) {
      const letter = moveOf(event);
      if (letter && !event.repeat && !event.ctrlKey && !event.metaKey && !event.target.matches("input, textarea")) move(letter);
    }

    // Without buttons, the same row is a reminder of the keys.
    function control(letter) {
      const label = TEXT.moveNames[letter] + (usesTouch() ? "" : ` (${keyName(letter)})`);
      return view.buttons ? element("button", { type: "button", click: () => move(letter) }, label) : element("span", {}, label);
    }

    document.addEventListener("keydown", onKey, { signal: listening.signal });
    board.append(element("div", { class: "ynat-moves" }, ...Object.keys(TEXT.keys).map(control)));
    parent.replaceChildren(board);
    draw();
    onMove?.({ sequence: "", ...timing });
    setTimeout(open, rules.startMs);
  });
}
