document.addEventListener("DOMContentLoaded", () => {
  // A phone hides its scroll bars, so say when a table or equation goes on to the right.
  const boxes = "div.math, .ynat-table, .pst-scrollable-table-container, table.dataframe:not(.ynat-table *)";
  for (const box of document.querySelectorAll(boxes)) {
    const hint = Object.assign(document.createElement("p"), { className: "ynat-swipe", textContent: "Scroll sideways for more →" });
    box.before(hint);
    const fits = (each) => each.scrollWidth <= each.clientWidth + 1;
    new ResizeObserver(() => {
      hint.hidden = [box, ...box.querySelectorAll("mjx-container")].every(fits);
      box.tabIndex = hint.hidden ? -1 : 0; // so that a keyboard can scroll it too
    }).observe(box);
  }

  // For screen readers, mend what the theme and its extensions get wrong.
  const all = (selector) => document.querySelectorAll(selector);
  for (const corner of [...all("th")].filter((heading) => !heading.textContent.trim())) {
    corner.replaceWith(Object.assign(document.createElement("td"), { colSpan: corner.colSpan, rowSpan: corner.rowSpan }));
  }
  for (const entry of all(".citation-list > .citation")) entry.setAttribute("role", "listitem");
  for (const labelled of all("summary[aria-label], .search-button-field")) labelled.removeAttribute("aria-label");
  for (const sidebar of all("#pst-primary-sidebar")) Object.assign(sidebar, { role: "navigation", ariaLabel: "Site" });

  // The theme leaves the contents drawer open over the section that was just chosen from it.
  document.addEventListener("click", (event) => {
    if (!event.target.closest("a[href^='#']")) return;
    event.target.closest("dialog")?.close();
    for (const toggle of document.querySelectorAll("input.sidebar-toggle")) toggle.checked = false;
  });
});
