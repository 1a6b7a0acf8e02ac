document.addEventListener("DOMContentLoaded", () => {
  // A phone hides its scroll bars, so say when a table, figure or equation goes on to the right.
  const boxes = "div.math, .ynat-table, .pst-scrollable-table-container, .cell_output a.image-reference, table.dataframe:not(.ynat-table *)";
  for (const box of document.querySelectorAll(boxes)) {
    const hint = Object.assign(document.createElement("p"), { className: "ynat-swipe", textContent: "Scroll sideways for more →" });
    box.before(hint);
    const fits = (each) => each.scrollWidth <= each.clientWidth + 1;
    new ResizeObserver(() => (hint.hidden = [box, ...box.querySelectorAll("mjx-container")].every(fits))).observe(box);
  }

  // The theme leaves the contents drawer open over the section that was just chosen from it.
  document.addEventListener("click", (event) => {
    if (!event.target.closest("a[href^='#']")) return;
    event.target.closest("dialog")?.close();
    for (const toggle of document.querySelectorAll("input.sidebar-toggle")) toggle.checked = false;
  });
});
