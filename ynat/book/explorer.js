function explore(parent, data) {
  const [left, top, width, height] = [42, 24, 278, 130];
  const x = (share) => left + share * width;
  const y = (percent) => top + height * (1 - percent / 100);
  const text = (px, py, words, anchor) => `<text x="${px}" y="${py}" text-anchor="${anchor}" font-size="12" fill="currentColor">${words}</text>`;
  const chart = (title, label, last, marks) => `
    <svg viewBox="0 0 330 190" role="img" aria-label="${title}" style="flex: 1 1 17rem; min-width: 0">
      ${text(left, 13, title, "start")}
      ${[0, 50, 100].map((percent) => text(left - 5, y(percent) + 4, `${percent}%`, "end")).join("")}
      ${text(x(0), y(0) + 15, 1, "middle")}${text(x(1), y(0) + 15, last, "end")}${text(x(0.5), y(0) + 28, label, "middle")}
      <path d="M${left} ${top}V${y(0)}H${x(1)}" fill="none" stroke="currentColor"/>${marks}
    </svg>`;

  const slider = ({ label, stops }) => `
    <label style="flex: 1 1 10rem">${label} = <output></output><br>
      <input type="range" aria-label="${label}" autocomplete="off" min="0" max="${stops.length - 1}" value="${Math.floor(stops.length / 2)}" style="width: 100%">
    </label>`;
  const row = 'style="display: flex; flex-wrap: wrap; gap: 0.5rem 1.5rem"';
  parent.innerHTML = `<div ${row}>${data.sliders.map(slider).join("")}</div><div ${row} class="charts"></div><p role="status"></p>`;

  function draw() {
    let setting = 0;
    parent.querySelectorAll("input").forEach((input, place) => {
      const { stops } = data.sliders[place];
      setting = setting * stops.length + input.valueAsNumber;
      input.parentNode.querySelector("output").value = stops[input.valueAsNumber];
      input.setAttribute("aria-valuetext", stops[input.valueAsNumber]);
    });
    const curve = data.das[setting].map((percent, place, all) => `${x(place / Math.max(all.length - 1, 1))},${y(percent)}`);
    const bars = data.ranked[setting].map(
      (percent, rank) => `<rect x="${x(rank / 36) + 1}" y="${y(percent)}" width="${width / 36 - 1.5}" height="${y(0) - y(percent)}" fill="#E69F00"/>`,
    );
    parent.querySelector(".charts").innerHTML =
      chart("Probability of the DAS", "Trial", data.trials, `<polyline points="${curve.join(" ")}" fill="none" stroke="#2E8FD0" stroke-width="1.5"/>`) +
      chart("Share of an agent's choices", "Sequences, most used first", 36, bars.join(""));
    parent.querySelector("p").textContent =
      `These simulated agents earn ${data.reward[setting]} a trial and use ${data.used[setting]} of the 36 sequences, on average.`;
  }

  parent.addEventListener("input", draw);
  // After Back, a browser may put the sliders where the reader left them, with no input event.
  window.addEventListener("pageshow", () => setTimeout(draw));
  draw();
}
