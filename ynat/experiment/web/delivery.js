// Getting the data to the researchers: to JATOS as it comes, or as a file at the end.

const UPLOAD_PATIENCE_MS = 30000;

const saveFile = (run) => download(run.session === "1" ? run.participant : `${run.participant}-visit-${run.session}`, run.csv);

function saveFileOnce(run) {
  if (run.progress.downloaded) return;
  run.progress.downloaded = true;
  run.save();
  saveFile(run);
}

// Each sending replaces the one before. jatos.js retries for minutes, so none is queued behind another.
let sending = null;
function sendSoFar(run) {
  if (!window.jatos || sending || run.isReplaced) return;
  const over = () => (sending = null);
  sending = jatos.submitResultData(run.csv).then(over, over);
}

// Ends when JATOS has the data, however late, or when the participant gives up on it.
function deliver(display, run) {
  if (!window.jatos) return saveFileOnce(run);
  return new Promise((resolve) => {
    let patience;
    function sent() {
      clearTimeout(patience);
      run.progress.sent = true;
      resolve();
    }
    function fallBack() {
      clearTimeout(patience);
      if (run.progress.sent || !display.isConnected) return;
      saveFileOnce(run);
      const lines = [TEXT.uploadFailed, ...TEXT.downloaded, ...(TEXT.contact ? [TEXT.writeTo] : [])];
      const choices = [button(TEXT.download, () => saveFile(run)), button(TEXT.retry, send), button(TEXT.finish, () => resolve())];
      show(display, lines, { total: run.total }, ...choices);
    }
    function send() {
      show(display, TEXT.sending);
      patience = setTimeout(fallBack, UPLOAD_PATIENCE_MS);
      jatos.submitResultData(run.csv).then(sent, fallBack);
    }
    send();
  });
}

// The last screen. Whoever finds it after a reload may be the next person, so then it keeps the total to itself.
function showEnd(display, run, wasFinished) {
  const { participant, session, total } = run;
  const thanks = run.progress.sent ? TEXT.sent : [...TEXT.downloaded, ...(TEXT.contact ? [TEXT.writeTo] : [])];
  const go = (address) => () => location.assign(address);
  const choices = [button(TEXT.download, () => saveFile(run))];
  if (window.jatos) choices.push(button(TEXT.finish, () => jatos.endStudy()));
  else {
    if (TEXT.completionUrl) choices.push(button(TEXT.finish, go(TEXT.completionUrl.replace("{participant}", encodeURIComponent(participant)))));
    choices.push(button(TEXT.nextParticipant, go(forNextParticipant())));
    const next = Number(session) + 1;
    if (wasFinished && next && run.blocksOf(String(next)).length) choices.push(button(TEXT.nextVisit, go(forNextVisit(next))));
  }
  show(display, [...(wasFinished ? TEXT.alreadyFinished : thanks), TEXT.whose], { participant, session, total }, ...choices);
  if (window.jatos && run.progress.sent) jatos.endStudy();
}
