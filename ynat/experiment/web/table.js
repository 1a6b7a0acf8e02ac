// The trial table as a file.

// As in ynat's own files, an apostrophe keeps a spreadsheet from running a text as a formula.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const isNumbers = /^(-?\d*\.?\d+(e[-+]?\d+)?|-\d+( -?\d+){24})$/.test(value);
  return `"${(isNumbers ? value : value.replace(/^(?='*[=+\-@\t\r])/, "'")).replaceAll('"', '""')}"`;
}

function toCsv(columns, rows) {
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return lines.map((line) => line.map(csvCell).join(",") + "\n").join("");
}

function download(name, csv) {
  const href = URL.createObjectURL(new Blob(["\ufeff" + csv], { type: "text/csv" }));
  element("a", { href, download: `ynat-${name.replace(/[^\p{L}\p{N}_-]/gu, "_").slice(-80)}.csv` }).click();
}
