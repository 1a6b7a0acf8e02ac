"""Collect what the chapters found."""

from collections import Counter, defaultdict
from html import escape
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from ynat.book.claims import DIFFERS, ERROR, ESTIMATOR, MATCH, ROUNDING, Claim, grade, printed
from ynat.book.conclusions import CENTRAL, CONCLUSIONS, OF_AGENTS
from ynat.book.execute import records_of
from ynat.book.report import MARKS, PANEL, Report, as_verb, box
from ynat.book.rules import HOLDS
from ynat.book.study import Study
from ynat.book.words import give_or_take, listed

_GRADES = {
    MATCH: "match",
    ROUNDING: "differ by rounding",
    ESTIMATOR: "differ because we compute exactly what the paper estimates",
    ERROR: "are misprints or slips",
    DIFFERS: "differ for reasons that we can't fully explain",
}
OFTEN = 0.5  # of the habit-free cohorts. A conclusion that holds in so many is no evidence of a habit.


class Scorecard(Report):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.links: dict[str, str] = {}
        self._claims: dict[str, dict[str, Any]] = {}
        reported: dict[str, dict[str, Any]] = {}
        self._without_habit: dict[str, dict[str, Any]] = {}
        for chapter, record in (records_of("replication", study) | records_of("beyond", study)).items():
            self._without_habit |= record["without_habit"]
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
        judged = [name for name in CONCLUSIONS if name not in CENTRAL and (name != OF_AGENTS or self.study.is_paper)]
        tally = Counter(self.findings[name]["verdict"] for name in judged)
        tried = [name for name in judged if self.findings[name]["verdict"] == HOLDS and name in self._without_habit]
        counts = {"judged": len(judged), "hold": tally[HOLDS], "tried without habit": len(tried)}
        counts["also without habit"] = sum(map(self._is_no_evidence, tried))

        central = as_verb(self.findings["repetition_bias"]["verdict"])
        told = listed(f"{tally[verdict]} {as_verb(verdict, tally[verdict])}" for verdict in MARKS if tally[verdict])
        subject = "its data and models" if self.study.is_paper else "people"
        sentences = [
            f"The paper's central claim, that choosing a path makes it likelier later, {central}.",
            f"Its two central claims are in bold. Of its {len(judged)} other conclusions about {subject}, {told}.",
        ]
        if tried:
            sentences.append(
                f"Of the {len(tried)} that hold and can be tried on simulated players, some kind of player without "
                f"a habit passes {counts['also without habit']} at least {OFTEN:.0%} of the time."
            )
        if self.study.is_replication:
            grades = self.claims["verdict"].value_counts()
            told = listed(f"{grades[name]} {text}" for name, text in _GRADES.items() if name in grades)
            sentences.append(f"Of the paper's {grades.sum()} numbers, {told}.")
        if self.study.settings.data == "simulated":
            overview = box("summary", "No conclusion of the paper is judged on this simulated stand-in.", "")
        else:
            details = f"<p>{escape(' '.join(sentences[1:]))}</p>{self._by_verdict([*CENTRAL, *judged])}"
            overview = box("summary", escape(sentences[0]), details)
        display(HTML(overview))
        self.keep(summary={"overview": overview, "counts": counts})

    def _by_verdict(self, names: list[str]) -> str:
        """The central claims come first, and so does the row that has them."""
        rows = defaultdict(list)
        for name in names:
            verdict, link = self.findings[name]["verdict"], self._link(name, CONCLUSIONS[name].topic)
            heading = f"{MARKS[verdict]}&nbsp;{verdict.capitalize()}"
            heading += ", but also without a habit" if self._is_no_evidence(name) else ""
            rows[heading].append(f"<b>{link}</b>" if name in CENTRAL else link)
        cells = (f"<tr><th>{heading}</th><td>{'; '.join(links)}</td></tr>" for heading, links in rows.items())
        return f"<table>{''.join(cells)}</table>"

    def _is_no_evidence(self, name: str) -> bool:
        return self.findings[name]["verdict"] == HOLDS and self._without_habit.get(name, {}).get("value", 0) >= OFTEN

    def _about_habit(self, name: str) -> str:
        if not (found := self._without_habit.get(name)) or self.findings[name]["verdict"] != HOLDS:
            return ""
        share = give_or_take(100 * found["value"], 100 * found["se"], 0).removesuffix(" ± 0")
        upshot = " So it is no evidence of a habit." if self._is_no_evidence(name) else ""
        return (
            f'<p><b>Without a habit</b> it holds in {share}% of <a href="taste.html#without-habit">simulated studies'
            f"</a> of {found['people']} players, of the kind that passes most often (“{found['kind']}”).{upshot}</p>"
        )

    def show_conclusions(self) -> None:
        rows, tests = [], []
        for name, found in self.findings.items():
            link = f"<p>{self._link(name, 'See the analysis.')}</p>" if name in self.links else ""
            display(HTML(found["box"].replace("<details>", f"{self._about_habit(name)}{link}<details>")))
            conclusion, in_agents = CONCLUSIONS[name], self._without_habit.get(name, {})
            rows.append(
                {"id": name, "statement": conclusion.statement, "evidence": found["evidence"]}
                | {"verdict": found["verdict"], "rule": " ".join(conclusion.wording)}
                | {"without_habit": in_agents.get("value"), "without_habit_se": in_agents.get("se")}
            )
            tests += [{"finding": name, **test} for test in found["tests"]]
        self.export("findings", pd.DataFrame(rows))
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
