// The block that readers play in the book.

function playable(parent, rules, trials) {
  const sequences = Object.keys(rules.paths).filter((moves) => moves.length === rules.length);
  const button = (label, click) => element("button", { type: "button", click }, label);
  const screen = (...children) => parent.replaceChildren(element("div", { class: "ynat-screen" }, ...children));
  const starters = () => [button("Play with the deadline", () => play(rules.responseMs)), button("Play without it", () => play(null))];

  async function play(responseMs) {
    const view = { circles: true, goal: true, das: true, showValues: true, buttons: true, total: 0, responseMs, feedbackMs: 1500 };
    const rows = [];
    for (const trial of trials) {
      const playing = playTrial(parent, rules, trial, { ...view }, { onResult: (row) => rows.push({ ...trial, ...row }) });
      if (!rows.length) parent.scrollIntoView({ block: "center" });
      view.total += (await playing).reward;
    }
    review(rows, view.total);
  }

  function review(rows, total) {
    const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, signed(cell))));
    const lines = rows.map((row) => {
      const value = (moves) => expectedReward(rules, row, moves);
      const best = sequences.reduce((one, other) => (value(other) > value(one) ? other : one), row.default);
      const done = row.sequence.length === rules.length;
      const yours = done && value(row.sequence) === value(best) ? row.sequence : best;
      return line("td", [row.goal, done ? row.sequence : "too slow", done ? value(row.sequence) : 0, yours, value(best)]);
    });
    // A code of its own, so that a class can pool its files.
    const participant = `reader-${Math.random().toString(36).slice(2, 8)}`;
    const usedDas = rows.filter((row) => row.sequence === row.default).length;
    screen(
      element("p", {}, `You earned ${total}, and took the DAS on ${usedDas} of ${rows.length} trials. The table gives expected rewards: without noise, and with the DAS's average bonus if there is one. L is up-left, D down and R up-right.`),
      element("table", {}, line("th", ["Goal", "You", "Your reward", "Best", "Best reward"]), ...lines),
      button("Download your trials", () => download(participant, toCsv(rules.columns, rows.map((row) => ({ ...row, participant }))))),
      ...starters(),
    );
  }

  const keys = usesTouch() ? "" : `the keys ${Object.keys(TEXT.keys).map(keyName).join(", ")} or `;
  const bonus = trials[0].bonus ? TEXT.bonusBlock : "";
  screen(element("p", {}, `${trials.length} trials. Each starts with the grey path's points in the centre. When the yellow figure appears, make four moves with ${keys}the buttons, so that the sum of the circles comes near the goal. The centre then shows your last circle, with its noise. ${bonus} Nothing leaves your browser.`), ...starters());
}
