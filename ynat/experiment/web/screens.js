// Pages of text. All that the researcher words is plain text, never HTML.

const DOUBLE_TAP_MS = 500;

const button = (label, click) => element("button", { type: "button", click }, label);
const escaped = (text) => element("p", {}, text).innerHTML.replaceAll('"', "&quot;");

function filled(line, values = {}) {
  const moves = Object.fromEntries(Object.keys(TEXT.keys).map((move) => [move, usesTouch() ? TEXT.moveNames[move] : keyName(move)]));
  const known = { ...PLAN.rules, ...moves, contact: TEXT.contact, ...values };
  return line.replace(/\{(\w+)\}/g, (whole, name) => known[name] ?? whole);
}

function screen(lines, values, ...more) {
  return element("div", { class: "ynat-screen" }, ...lines.map((line) => element("p", {}, filled(line, values))), ...more);
}

function show(display, lines, values, ...more) {
  display.replaceChildren(screen(lines, values, ...more));
  window.scrollTo(0, 0);
}

// For a moment after a page appears it takes no tap, so that the second of a double tap can't turn it.
let calming;
function ignoreTapsBriefly() {
  document.body.classList.add("ynat-new-page");
  clearTimeout(calming);
  calming = setTimeout(() => document.body.classList.remove("ynat-new-page"), DOUBLE_TAP_MS);
}

function read(display, lines, values, ...more) {
  const listening = new AbortController();
  return new Promise((resolve) => {
    show(display, lines, values, ...more, button(usesTouch() ? TEXT.proceedByTouch : TEXT.proceed, () => resolve()));
    const isNew = () => document.body.classList.contains("ynat-new-page");
    document.addEventListener("keydown", (event) => event.key === " " && !event.repeat && !isNew() && resolve(), { signal: listening.signal });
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

// A page that takes the place of everything, jsPsych's too.
function wholePage() {
  const display = element("div", { class: "jspsych-display-element jspsych-content ynat-page" });
  document.body.replaceChildren(display);
  return display;
}
