"""The book's source files, in a checkout or inside the installed package."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from ynat.settings import PARTS

_PACKAGE = Path(__file__).resolve().parents[1]
ROOT = _PACKAGE / "sources" if (_PACKAGE / "sources").is_dir() else _PACKAGE.parent


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    part: str  # empty for the pages that every build has

    @property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def is_notebook(self) -> bool:
        return self.text.startswith("---\njupytext:")

    @property
    def title(self) -> str:
        return next(line[2:] for line in self.text.splitlines() if line.startswith("# "))

    @property
    def summarises(self) -> bool:
        """Whether the page reads what the chapters found."""
        return "page.record" in self.text


def read_yaml(name: str) -> dict[str, Any]:
    return yaml.safe_load((ROOT / name).read_text(encoding="utf-8"))


@cache
def pages() -> dict[str, Source]:
    """Every page in reading order. The site is flat, so a page's name is its file's stem."""
    contents = read_yaml("_toc.yml")
    files = {path.stem: path for folder in ("book", "notebooks") for path in (ROOT / folder).glob("*.md")}
    found = {contents["root"]: Source(contents["root"], files[contents["root"]], "")}
    for section in contents["parts"]:
        part = next((name for name, caption in PARTS.items() if section["caption"].startswith(caption)), "")
        found |= {entry["file"]: Source(entry["file"], files[entry["file"]], part) for entry in section["chapters"]}
    return found
