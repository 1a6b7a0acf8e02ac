"""Copy the real-data result and its figure from the default book's chapters into the README."""

import base64
import re
import textwrap
from pathlib import Path

from ynat.book.documents import documents
from ynat.book.execute import executed
from ynat.book.records import record_of
from ynat.book.settings import Settings
from ynat.book.study import Study

ROOT = Path(__file__).parents[1]
FIGURE = Path("book") / "lead.png"
CHAPTERS = ("scorecard", "comparison", "robustness", "taste", "refined")


def main() -> None:
    study = Study.load(Settings())
    chapters = {name: executed(documents()[name], study) for name in CHAPTERS}
    cell = next(cell for cell in chapters["comparison"].cells if cell.metadata.get("figure") == "lead")
    (ROOT / FIGURE).write_bytes(base64.b64decode(cell.outputs[0].data["image/png"]))
    points = [record_of(notebook)["summary"]["headline"] for notebook in chapters.values()]
    listed = "\n".join(textwrap.fill(point, 100, initial_indent="- ", subsequent_indent="  ") for point in points)
    result = f"{listed}\n\n![{cell.metadata.alt}]({FIGURE.as_posix()})\n"
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    between = re.compile(r"(?<=<!-- result -->\n).*?(?=<!-- /result -->)", re.S)
    (ROOT / "README.md").write_text(between.sub(lambda _: result, readme), encoding="utf-8")


if __name__ == "__main__":
    main()
