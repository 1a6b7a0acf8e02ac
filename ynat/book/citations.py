"""Citations as plain text, for what is read outside the site."""

import re
from functools import cache

import pybtex.database
import pybtex.plugin
from pybtex.richtext import Text

from ynat.book.documents import ROOT
from ynat.book.words import listed

BIBLIOGRAPHY = ROOT / "book" / "references.bib"
_CITATION = re.compile(r"\{cite:([pt])\}`([^`]+)`")


@cache
def _entries() -> pybtex.database.BibliographyData:
    return pybtex.database.parse_file(BIBLIOGRAPHY, encoding="utf-8").entries


def spelled_out(text: str) -> str:
    """
    >>> spelled_out("As {cite:t}`miller2019` say {cite:p}`wood2016,thorndike1911`.")
    'As Miller et al. (2019) say (Wood and Rünger, 2016; Thorndike, 1911).'
    """

    def replace(citation: re.Match[str]) -> str:
        works = [(_authors(key), _entries()[key].fields["year"]) for key in citation[2].split(",")]
        if citation[1] == "t":
            return listed(f"{authors} ({year})" for authors, year in works)
        return f"({'; '.join(f'{authors}, {year}' for authors, year in works)})"

    return _CITATION.sub(replace, text)


def references(text: str) -> list[str]:
    """The works that `text` cites, in alphabetical order."""
    style = pybtex.plugin.find_plugin("pybtex.style.formatting", "plain")(name_style="lastfirst", abbreviate_names=True)
    keys = {key for _, cited in _CITATION.findall(text) for key in cited.split(",")}
    return [entry.text.render_as("text") for entry in style.format_entries(_entries()[key] for key in keys)]


def _authors(key: str) -> str:
    names = [str(Text.from_latex(" ".join(person.last_names))) for person in _entries()[key].persons["author"]]
    return listed(names) if len(names) < 3 else f"{names[0]} et al."
