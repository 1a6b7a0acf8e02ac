"""Collect what the replication's chapters found."""

from collections import Counter
from html import escape
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from ynat.book.claims import DIFFERS, ERROR, ESTIMATOR, MATCH, ROUNDING, Claim, grade, printed
from ynat.book.conclusions import CONCLUSIONS, OF_AGENTS
from ynat.book.execute import records_of
from ynat.book.report import MARKS, PANEL, Report, box
from ynat.book.study import Study
from ynat.book.words import listed

_GRADES = {
    MATCH: "match",
    ROUNDING: "differ by rounding",
    ESTIMATOR: "differ because we integrate where the paper samples",
    ERROR: "are misprints or slips",
    DIFFERS: "differ for reasons that we can't fully explain",
}


class Scorecard(Report):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.links: dict[str, str] = {}
        self._claims: dict[str, dict[str, Any]] = {}
        reported: dict[str, dict[str, Any]] = {}
        for chapter, record in records_of("replication", study).items():
            self.links |= {name: f"{chapter}.html#{section}" for name, section in record["sections"].items()}
            reported |= record["findings"]
            self._claims |= record["claims"]
        # A chapter may have left a section out, but the rules can always say why they decide nothing.
        self.findings = {name: reported.get(name) or self.finding_record(name) for name in CONCLUSIONS}

    @property
    def claims(self) -> pd.DataFrame:
        """The rows of `claims.csv`."""
        table = printed().assign(ours=float("nan"), verdict="", ours_psis=float("nan"), cause="", explanation="")
        for claim in self._numbers():
            row: dict[str, Any] = {"ours": claim.ours, "ours_psis": claim.variants.get("psis", float("nan"))}
            row |= grade(claim) if self.study.is_replication else {}
            table.loc[claim.id, list(row)] = list(row.values())
        return table[["where", "paper", "ours", "verdict", "ours_psis", "what", "cause", "explanation"]]

    def _numbers(self) -> list[Claim]:
        paper = printed()["paper"]
        return [Claim(name, paper[name], **self._claims[name]) for name in paper.index if name in self._claims]

    def show_overview(self) -> None:
        # Recovery is about the design, so it is counted only where the design is what the paper speaks of.
        judged = [name for name in CONCLUSIONS if name != OF_AGENTS or self.study.is_paper]
        verdicts = {name: self.findings[name]["verdict"] for name in judged}
        tally = Counter(verdicts.values())
        counts = listed(f"{tally[verdict]} {_as_verb(verdict, tally[verdict])}" for verdict in MARKS if tally[verdict])
        subject = "its data and models" if self.study.is_paper else "people"
        headline = f"Of the paper's {len(judged)} statistical conclusions about {subject}, {counts}."
        if self.study.settings.data == "simulated":
            headline, verdicts = "No conclusion of the paper is judged on this simulated stand-in.", {}
        if self.study.is_replication:
            grades = self.claims["verdict"].value_counts()
            told = listed(f"{grades[name]} {text}" for name, text in _GRADES.items() if name in grades)
            headline += f" Of its {grades.sum()} numbers, {told}."
        rows = [
            f"<tr><th>{MARKS[verdict]}&nbsp;{verdict.capitalize()}</th><td>{'; '.join(links)}</td></tr>"
            for verdict in MARKS
            if (links := [self._link(name, CONCLUSIONS[name].topic) for name in verdicts if verdicts[name] == verdict])
        ]
        overview = box("summary", escape(headline), f"<table>{''.join(rows)}</table>")
        display(HTML(overview))
        self.keep(summary={"headline": headline, "overview": overview})

    def show_conclusions(self) -> None:
        rows, tests = [], []
        for name, found in self.findings.items():
            link = f"<p>{self._link(name, 'See the analysis.')}</p>" if name in self.links else ""
            display(HTML(found["box"].replace("<details>", f"{link}<details>")))
            conclusion = CONCLUSIONS[name]
            rows.append([name, conclusion.statement, found["evidence"], found["verdict"], " ".join(conclusion.wording)])
            tests += [{"finding": name, **test} for test in found["tests"]]
        self.export("findings", pd.DataFrame(rows, columns=["id", "statement", "evidence", "verdict", "rule"]))
        columns = ["finding", "part", "symbol", "statistic", "dof", "p", "n", "estimate", "low", "high", "size"]
        self.export("tests", pd.DataFrame(tests, columns=columns).rename(columns={"p": "p_two_sided"}))

    def show_numbers(self) -> None:
        self.export("claims", self.claims.reset_index())
        place = printed()["where"].str.replace(PANEL, "", regex=True)
        for where in place.unique():
            if claims := [claim for claim in self._numbers() if place[claim.id] == where]:
                table = box("paper", escape(f"From the paper's {where}"), self.claims_table(claims, self.links))
                if self.study.is_replication and all(claim.agrees(claim.ours) for claim in claims):
                    table = f"<details><summary>{escape(where)}: every value matches</summary>{table}</details>"
                display(HTML(table))

    def _link(self, name: str, text: str) -> str:
        return f'<a href="{self.links[name]}">{escape(text)}</a>' if name in self.links else escape(text)


def _as_verb(verdict: str, count: int) -> str:
    if verdict == "holds":
        return "holds" if count == 1 else "hold"
    return f"is {verdict}" if count == 1 else f"are {verdict}"
