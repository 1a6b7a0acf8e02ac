"""What a notebook shows, and what it reports to the scorecard and the front page."""

import inspect
import json
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import Markdown, display
from matplotlib.figure import Figure

from ynat.book import style, words
from ynat.book.execute import RECORD, executed, record_of
from ynat.book.sources import ROOT, pages
from ynat.errors import ConvergenceWarning
from ynat.inference.fit import Fit, complaints
from ynat.model import Model
from ynat.settings import Settings
from ynat.study import Study

_UNTOUCHED_BY_MATHJAX = "tex2jax_ignore mathjax_ignore"


class Page:
    def __init__(self, variables: Mapping[str, Any]) -> None:
        """`variables` are the notebook's globals, among them its parameters."""
        self.study = Study.load(Settings.checked({name: variables[name] for name in Settings.model_fields}))
        self._record: dict[str, Any] = {"claims": {}, "findings": {}, "tables": {}, "answer": ""}
        self._noted: set[str] = set()
        style.apply()
        warnings.filterwarnings("ignore", "Glyph .* missing", UserWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)  # `fit` and `vouch` say it in the text instead
        if notice := words.simulation_notice(self.study):
            display(Markdown(f"> **{notice}**"), metadata={"notebook_only": True})
        self._top = display(Markdown(""), display_id="answer")

    def size(self, full: int, quick: int) -> int:
        return quick if self.study.settings.quick else full

    def some(self, full: int, quick: int) -> Study:
        """The study, cut down if it has more participants than a slow analysis needs. The page says so."""
        some = self.study.at_most(self.size(full, quick))
        if some is not self.study:
            why = "this is a quick build" if self.study.settings.quick else "more would only cost time"
            count = f"{len(some.participants)} of the {len(self.study.participants):,} participants"
            self.note(f"This page uses {count}, taken at even steps through the list, because {why}.")
        return some

    def fit(self, model: Model | str, method: str | None = None, of: Study | None = None) -> Fit:
        """The participants' fit, or that `of` some of them. If it has not converged, the page says so."""
        result = (of or self.study).fit(model, method)
        self.vouch(result.summary, result.model.name)
        for complaint in complaints(result):
            if "Pareto" in complaint:
                self.note(complaint)
        return result

    def vouch(self, fits: pd.DataFrame, what: str) -> None:
        """Say so if any of these fits failed its checks."""
        if len(failed := fits[~fits["converged"]]):
            who = f": {words.names(failed['participant'].unique())}" if "participant" in failed else ""
            self.note(f"{len(failed):,} of {len(fits):,} fits of {what} did not converge, and may be inexact{who}.")

    def say(self, *sentences: str) -> None:
        if text := " ".join(filter(None, sentences)):
            display(Markdown(text))

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self.say(f"> **Note.** {text}")

    def cannot(self, what: str, why: str) -> None:
        self.note(f"{what} is left out, because {why}.")

    def note_if_quick(self, what: str) -> None:
        if self.study.settings.quick:
            self.note(f"This is a quick build, with {what}.")

    def answer(self, *sentences: str) -> None:
        """The chapter's result. It appears at the top of the page, and its first part on the front page."""
        self._record["headline"] = sentences[0]
        self._record["answer"] = " ".join(filter(None, sentences))
        self._top.update(Markdown(f"> **In short.** {self._record['answer']}"))

    def table(self, table: pd.DataFrame, caption: str, digits: int = 2) -> None:
        """Columns called p are p-values. Whole numbers get no decimals."""
        shown = table.copy()
        for column in table.select_dtypes("number"):
            places = 0 if pd.api.types.is_integer_dtype(table[column]) else digits
            shown[column] = [words.p_value(v) if column == "p" else words.number(v, places) for v in table[column]]
        if not (isinstance(table.index, pd.RangeIndex) and table.index.name is None):
            shown = shown.reset_index(names=[name or " " * (k + 1) for k, name in enumerate(table.index.names)])
        with pd.option_context("display.max_colwidth", None):
            html = shown.rename_axis(columns=None).to_html(index=False, border=0, na_rep="–", justify="left")
        self.say(f"*{caption}*" if "*" not in caption else caption)
        display({"text/html": f'<div class="ynat-table {_UNTOUCHED_BY_MATHJAX}">{html}</div>'}, raw=True)

    def figure(self, figure: Figure, caption: str, alt: str, name: str = "") -> None:
        style.show(figure, alt, name)
        self.say(caption)

    def code(self, *functions: Callable[..., Any]) -> None:
        """Show the source that really runs."""
        self.say("```python\n" + "\n\n".join(map(inspect.getsource, functions)) + "```")

    def claim(self, prefix: str, **values: float) -> None:
        """Our value for each printed number `<prefix>.<name>`."""
        self._record["claims"] |= {f"{prefix}.{name}": float(value) for name, value in values.items()}

    def finding(self, name: str, verdict: str, *evidence: str) -> None:
        self._record["findings"][name] = {"verdict": verdict, "evidence": " ".join(filter(None, evidence))}

    def export(self, name: str, table: pd.DataFrame) -> None:
        """Add rows to `results/<name>.csv`."""
        self._record["tables"][name] = {
            "columns": list(table),
            "rows": table.astype(object).to_numpy().tolist(),
        }

    def keep(self, **values: Any) -> None:
        """Pass other values on to the pages that summarise."""
        self._record |= values

    def close(self) -> None:
        text = json.dumps(self._record, default=np.generic.item)
        display({RECORD: json.loads(text, parse_constant=lambda _: None), "text/plain": ""}, raw=True)

    def record(self, chapter: str) -> dict[str, Any]:
        """What a chapter reported. If it has not run yet, it is run now."""
        return record_of(executed(pages()[chapter], self.study)) | {"title": pages()[chapter].title}

    def records(self, part: str) -> dict[str, dict[str, Any]]:
        built = part in self.study.settings.parts.split(",")
        chapters = [page for page in pages().values() if built and page.part == part and not page.summarises]
        return {page.name: self.record(page.name) for page in chapters if page.is_notebook}


def printed(name: str) -> pd.DataFrame:
    """What the preprint says: its "claims" (numbers) or its "findings" (conclusions)."""
    return pd.read_csv(ROOT / "book" / "paper" / f"{name}.csv", dtype=str, keep_default_na=False, index_col="id")
