// Faults in the two files that a lab edits. This loads before them, so that it hears of their errors.

const loadErrors = [];
window.addEventListener("error", (event) => loadErrors.push(event));

function unreadable(file) {
  const error = loadErrors.find((each) => each.filename?.split("?")[0].endsWith(`/${file}`));
  // Chromium keeps the details from a page that was opened as a file.
  if (error) return `${file}, line ${error.lineno}: ${error.message}`;
  return `${file} is missing or has a fault, such as a stray quotation mark. Running ynat task again names the line, and so does the browser's console (F12).`;
}

// Gives the texts that an older file lacks their defaults. Returns what is wrong, if anything is.
function completeTexts() {
  if (typeof TEXT === "undefined") return unreadable("text.js");
  if (typeof QUESTIONNAIRES === "undefined") return unreadable("questionnaires.js");
  const kind = (value) => (Array.isArray(value) ? "list in [square brackets]" : typeof value);
  for (const [name, usual] of Object.entries(DEFAULT_TEXT)) {
    TEXT[name] ??= usual;
    if (kind(TEXT[name]) !== kind(usual)) return `text.js: ${name} must be a ${kind(usual)}.`;
  }
  TEXT.training = DEFAULT_TEXT.training.map((usual, stage) => [TEXT.training[stage] ?? usual].flat());
  for (const name of ["keys", "moveNames"]) TEXT[name] = { ...DEFAULT_TEXT[name], ...TEXT[name] };
  const unanswerable = TEXT.check.find(({ options, answer }) => !options?.includes(answer));
  return unanswerable && `text.js: the answer to "${unanswerable.question}" is not one of its options.`;
}
