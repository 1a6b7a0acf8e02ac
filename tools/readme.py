"""Copy the front page's answer and its figure into the README."""

import base64
import re
import textwrap
from pathlib import Path

from ynat.book.documents import documents
from ynat.book.execute import INTERPRETATION, executed
from ynat.book.settings import Settings
from ynat.book.study import Study

ROOT = Path(__file__).parents[1]
FIGURE = Path("book") / "answer.png"


def main() -> None:
    cells = executed(documents()["index"], Study.load(Settings())).cells
    tagged = {tag: cell for cell in cells for tag in cell.metadata.get("tags", ())}
    (picture,) = tagged["front-answer"].outputs
    (ROOT / FIGURE).write_bytes(base64.b64decode(picture.data["image/png"]))
    result = f"{textwrap.fill(tagged[INTERPRETATION].source, 100)}\n\n![{picture.metadata.alt}]({FIGURE.as_posix()})\n"
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    between = re.compile(r"(?<=<!-- result -->\n).*?(?=<!-- /result -->)", re.S)
    (ROOT / "README.md").write_text(between.sub(lambda _: result, readme), encoding="utf-8")


if __name__ == "__main__":
    main()
