"""Run ruff on the code cells of the MyST notebooks. With --fix, rewrite them."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

from ynat.book.documents import notebooks

CELL = re.compile(r"(^```\{code-cell\} ipython3\n(?:(?::\w+: .*\n)+\n|---\n(?s:.*?)\n---\n)?)((?s:.*?))(\n```$)", re.M)
# 88 columns fit the page. Sentences may run longer, and a cell may import what it alone needs.
OPTIONS = ["--config", str(Path(__file__).parents[1] / "pyproject.toml"), "--line-length", "88", "--quiet"]
IGNORED = "E402,E501,E731,B018,F811"


def main(fix: bool) -> int:
    sources = notebooks()
    with tempfile.TemporaryDirectory() as folder:
        for page in sources:
            cells = [nbformat.v4.new_code_cell(found[2]) for found in CELL.finditer(page.text)]
            nbformat.write(nbformat.v4.new_notebook(cells=cells), Path(folder) / f"{page.name}.ipynb")
        commands = [
            ["check", "--ignore", IGNORED, "--output-format", "concise", *["--fix"] * fix],
            ["format", *["--check"] * (not fix)],
        ]
        codes = [subprocess.call([sys.executable, "-m", "ruff", *each, *OPTIONS, folder]) for each in commands]
        for page in sources if fix else ():
            cells = iter(nbformat.read(Path(folder) / f"{page.name}.ipynb", 4).cells)
            text = CELL.sub(lambda found, cells=cells: found[1] + next(cells).source + found[3], page.text)
            page.path.write_text(text, encoding="utf-8")
    return max(codes)


if __name__ == "__main__":
    sys.exit(main("--fix" in sys.argv))
