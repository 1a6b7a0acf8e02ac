"""Build a book as a user does, and check what must be true of any."""

import re
import sys

import nbformat
import pandas as pd
from bs4 import BeautifulSoup
from running import ynat_command

from ynat.book.documents import ROOT, documents, notebooks
from ynat.runtime.files import write_table


class Book:
    def __init__(self, folder, data, *options):
        if isinstance(data, pd.DataFrame):
            write_table(data, folder / "trials.csv")
            data = folder / "trials.csv"
        if "--quick" in options:  # only the paper's book has its samplers' results checked
            options = (*options, "-p", "nuts_draws", 50, "-p", "psis_draws", 200)
        self.out, self.command = folder / "out", ["build", "--data", data, "--out", folder / "out", *options]
        self.printed = ynat_command(*self.command)
        self.verdicts = self.table("findings").set_index("id").verdict
        for path in (self.out / "html").rglob("*"):
            if path.suffix in (".html", ".ipynb"):
                assert not re.search(f"{folder}|{sys.prefix}|{ROOT}/", path.read_text(encoding="utf-8")), path
        for document in (each for each in notebooks() if each.name in self.pages):
            assert not re.search(r"\bnan\b|–%|\bn = 0\b|\b0 of those", self.said(document.name)), document.name
            assert data == "paper" or "In the authors’ data" not in self.said(document.name)

    @property
    def pages(self):
        return [name for name in documents() if name != "groups" or (self.out / "notebooks" / "groups.ipynb").exists()]

    def table(self, name, **options):
        path = self.out / "results" / f"{name}.csv"
        return pd.read_csv(path, dtype={"participant": str}, keep_default_na=False, na_values="", **options)

    def notebook(self, name):
        return nbformat.read(self.out / "notebooks" / f"{name}.ipynb", 4)

    def html(self, name):
        return (self.out / "html" / f"{name}.html").read_text(encoding="utf-8")

    def said(self, name):
        """The page's text, without its code."""
        article = BeautifulSoup(self.html(name), "html.parser").find("article")
        for code in article.select(".cell_input, .highlight-python, script, style"):
            code.decompose()
        return " ".join(article.get_text().split())
