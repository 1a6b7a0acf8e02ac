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
  const highlighted = view.das ? fieldsOf(rules, trial.default) : [];
  const svg = element("svg", { viewBox: `-0.02 -0.02 ${rules.side + 0.04} ${rules.side + 0.04}`, role: "img", "aria-label": TEXT.title });
  gridOf(trial).forEach((value, field) => {
    const [x, y] = place(field);
    const fill = highlighted.includes(field) ? "#b4b4b4" : "#fff";
    svg.append(element("rect", { x: x - 0.5, y: y - 0.5, width: 1, height: 1, fill, stroke: "#777", "stroke-width": 0.02 }));
    if (view.circles && field !== rules.start && !visited.includes(field)) svg.append(...circle(value, x, y, view.showValues));
    else if (visited.includes(field)) svg.append(element("circle", { cx: x, cy: y, r: 0.07, fill: "#555" }));
  });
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
  const earned = result && view.goal ? `${TEXT.reward}: ${result.reward - state.bonus}` + (state.bonus ? ` + ${TEXT.bonus}: ${state.bonus}` : "") : "";
  const line = (shown, label, value) => element("div", {}, shown ? `${label}: ${signed(value)}` : "");
  return [
    element(
      "div",
      { class: "ynat-top" },
      element("div", {}, line(view.goal, TEXT.goal, trial.goal), line(view.circles, TEXT.sum, state.points)),
      line(view.total !== undefined, TEXT.total, view.total + (result?.reward ?? 0)),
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

// Play one trial in `parent`. `view` says what is shown and how long the phases last; a `responseMs` of
// null means no deadline. `onResult` gets the trial's row as soon as it is known, before the feedback.
function playTrial(parent, rules, trial, view, onResult) {
  const state = { phase: "start", moves: "", points: 0, lastCircle: null, bonus: 0, warning: "", result: null };
  const picture = element("div");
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
      if (view.responseMs !== null && performance.now() - opened > view.responseMs) return close();
      const field = rules.paths[state.moves + letter];
      state.warning = field === undefined ? TEXT.illegal : "";
      if (field !== undefined) {
        state.moves += letter;
        state.lastCircle = gridOf(trial)[field] + noise(rules);
        state.points += state.lastCircle;
      }
      if (state.moves.length === rules.length) close();
      else draw();
    }

    function close() {
      clearTimeout(deadline);
      listening.abort();
      const completed = state.moves.length === rules.length;
      if (completed && Math.random() < rules.bonusChance) state.bonus = bonusOf(trial, state.moves) / rules.bonusChance;
      state.result = {
        ...trial,
        sequence: state.moves,
        points: completed ? state.points : "",
        reward: completed ? rewardOf(rules, trial, state.points) + state.bonus : 0,
        rt_ms: completed ? Math.round(performance.now() - opened) : view.responseMs,
      };
      Object.assign(state, { phase: "feedback", warning: completed ? "" : TEXT.tooSlow });
      draw();
      onResult(state.result);
      setTimeout(() => resolve(state.result), view.feedbackMs);
    }

    function onKey(event) {
      const letter = Object.keys(TEXT.keys).find((each) => TEXT.keys[each].toLowerCase() === event.key.toLowerCase());
      if (letter && !event.repeat && !event.ctrlKey && !event.metaKey && !event.target.matches("input, textarea")) move(letter);
    }

    document.addEventListener("keydown", onKey, { signal: listening.signal });
    if (view.buttons) {
      const button = (letter) =>
        element("button", { type: "button", click: () => move(letter) }, `${TEXT.moveNames[letter]} (${TEXT.keys[letter].toUpperCase()})`);
      board.append(element("div", { class: "ynat-moves" }, ...Object.keys(TEXT.keys).map(button)));
    }
    parent.replaceChildren(board);
    draw();
    setTimeout(open, rules.startMs);
  });
}

// The trial table. An apostrophe keeps a spreadsheet from running an ID as a formula.
function toCsv(rules, participant, rows) {
  const id = `"${participant.replace(/^(?='*[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
  const lines = rows.map((row) => rules.columns.map((column) => (column === "participant" ? id : row[column])));
  return [rules.columns, ...lines].map((line) => line.join(",") + "\n").join("");
}

function download(participant, csv) {
  const href = URL.createObjectURL(new Blob(["\ufeff" + csv], { type: "text/csv" }));
  element("a", { href, download: `ynat-${participant.replace(/[^\p{L}\p{N}_-]/gu, "_").slice(0, 80)}.csv` }).click();
}
