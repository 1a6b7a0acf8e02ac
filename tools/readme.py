"""Copy the real-data result and its figure from a finished build into the README."""

import base64
import re
import sys
import textwrap
from pathlib import Path

import nbformat

from ynat.book.execute import record_of

ROOT = Path(__file__).parents[1]
FIGURE = Path("book") / "lead.png"


def main(build: Path) -> None:
    chapters = {path.stem: nbformat.read(path, 4) for path in (build / "notebooks").glob("*.ipynb")}
    records = {name: record_of(notebook) for name, notebook in chapters.items()}
    parameters = next(cell.source for cell in chapters["index"].cells if cell.cell_type == "code")
    if not records["scorecard"]["graded"] or "quick = True" in parameters or not records["refined"]:
        sys.exit("The README needs a full build of the paper's data with the default settings.")
    outputs = (output for cell in chapters["comparison"].cells for output in cell.get("outputs", ()))
    image = next(each for each in outputs if each.get("metadata", {}).get("image/png", {}).get("name") == "lead")
    (ROOT / FIGURE).write_bytes(base64.b64decode(image.data["image/png"]))
    points = [records[name]["answer"] for name in ("scorecard", "comparison")]
    points += [records[name]["headline"] for name in ("robustness", "taste", "refined")]
    listed = "\n".join(textwrap.fill(point, 100, initial_indent="- ", subsequent_indent="  ") for point in points)
    result = f"{listed}\n\n![{image.metadata['image/png']['alt']}]({FIGURE.as_posix()})\n"
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    between = re.compile(r"(?<=<!-- result -->\n).*?(?=<!-- /result -->)", re.S)
    (ROOT / "README.md").write_text(between.sub(lambda _: result, readme), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
