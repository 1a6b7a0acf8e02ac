"""The computed boxes of a chapter: the paper's values beside ours, and the verdicts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from html import escape
from itertools import groupby
from typing import Any

import pandas as pd
from IPython.display import display

from ynat.analysis.forced import exposure_table
from ynat.book import words
from ynat.book.claims import MATCH, Claim, grade, printed
from ynat.book.conclusions import CONCLUSIONS, OF_AGENTS, Conclusion, Finding, judge
from ynat.book.records import as_record, packed
from ynat.book.rules import CONTRADICTED, HOLDS, UNDECIDED, Outcome, Rule
from ynat.book.study import Study
from ynat.inference.fit import Fit, complaints

PANEL = r"(?<=\d)[A-C]$"  # of a figure
MARKS = {HOLDS: "✓", CONTRADICTED: "✗", UNDECIDED: "?"}
# The last part of a claim's ID, from the columns of pingouin and pandas. A later name wins over an earlier one.
_FROM_LIBRARIES = {"T": "t", "p_val": "p", "p_unc": "p", "p_GG_corr": "p", "cohen_d": "d", "ng2": "eta", "std": "sd"}
_FROM_LIBRARIES |= {"p_das": "das", "rt_ms": "rt"}
_STATISTICS = {"mean": "M", "sd": "SD", "eta": "η²G", "best": "best for", "dof": "df"}
_STATISTICS |= {"looic": "LOOIC", "se": "SE", "ploo": "pLOOIC", "dlooic": "dLOOIC", "dse": "dSE"}
_STATISTICS |= {name: name for name in ("t", "F", "H", "r", "p", "d")}


class Report:
    def __init__(self, study: Study) -> None:
        self.study = study

    def say(self, *sentences: str) -> None:
        if text := " ".join(filter(None, sentences)):
            display({"text/markdown": text}, raw=True)

    def note(self, text: str) -> None:
        self.say(f"> **Note.** {text}")

    def vouch(self, *fits: Fit) -> None:
        """Say so if any of these fits failed its checks."""
        for fit in fits:
            for complaint in complaints(fit, words.literal):
                self.note(complaint)

    def vouch_for_twins(self, *tables: pd.DataFrame) -> None:
        twins = pd.concat(tables)
        if failed := twins.filter(like="unconverged_").any(axis=1).sum():
            self.note(f"For {failed:,} of {len(twins):,} simulated agents, a fit did not converge.")

    def uses_only(self, some: Study) -> None:
        """Say so if a chapter takes fewer participants than the study has."""
        if len(some.participants) < len(self.study.participants):
            count = f"{len(some.participants):,} of the {len(self.study.participants):,} participants"
            self.note(f"What follows uses {count}, taken at even steps through the list. `most_people` sets how many.")

    def keep(self, **kinds: dict[str, Any]) -> None:
        """Pass values on to the pages that sum up."""
        display(as_record(**kinds), raw=True)

    def export(self, name: str, table: pd.DataFrame) -> None:
        """Add rows to `results/<name>.csv`."""
        self.keep(results={name: packed(table)})

    def beside_paper(self, ours: Mapping[str, Any], **variants: Mapping[str, Any]) -> None:
        """Show each printed value that `ours` has a counterpart of.

        Both map a claim's ID, or its beginning, to a number or to a row of them, such as a test by
        pingouin. `variants` are the same values computed in other ways, by which gaps are explained.
        """
        values, others = dict(_flattened(ours)), {name: dict(_flattened(each)) for name, each in variants.items()}
        table = pd.concat([printed(), printed("others")])
        table = table[table.index.isin(values)]
        claims = [
            Claim(name, text, values[name], {way: each[name] for way, each in others.items() if name in each})
            for name, text in table["paper"].items()
        ]
        if claims:
            record = {claim.id: {"ours": claim.ours, "variants": claim.variants} for claim in claims}
            places = words.listed(dict.fromkeys(table["where"].str.replace(PANEL, "", regex=True)))
            html = box("paper", f"Beside the paper: {escape(places)}", self.claims_table(claims))
            display({"text/html": html} | as_record(claims=record), raw=True)

    def claims_table(self, claims: list[Claim], links: Mapping[str, str] | None = None) -> str:
        """One row for each thing that is measured. Only a replication is graded, and only on the 182 claims."""
        graded, rows = printed(), []
        what = pd.concat([graded, printed("others")])["what"]
        order = {label: place for place, label in enumerate(dict.fromkeys(what[claim.id] for claim in claims))}
        for label, group in groupby(
            sorted(claims, key=lambda claim: order[what[claim.id]]), lambda claim: what[claim.id]
        ):
            theirs, ours, gaps = [], [], []
            for claim in group:
                symbol = _STATISTICS.get(claim.id.rpartition(".")[2], "")
                found = grade(claim) if self.study.is_replication and claim.id in graded.index else {"verdict": MATCH}
                is_gap = found["verdict"] != MATCH
                as_printed = claim.paper if claim.paper.startswith("<") else claim.shown(float(claim.paper))
                theirs.append(_stated(symbol, as_printed, is_gap))
                ours.append(_stated(symbol, claim.shown(claim.ours), is_gap))
                if is_gap:
                    gaps.append(f"<b>{symbol or 'The gap'}:</b> {escape(found['explanation'])}")
            title = f'<a href="{links[claim.id]}">{escape(label)}</a>' if links else escape(label)
            rows.append(f"<tr><th>{title}</th><td>{_in_a_row(theirs)}</td><td>{_in_a_row(ours)}</td></tr>")
            if gaps:
                rows.append(f'<tr class="gap"><td colspan="3">{"<br>".join(gaps)}</td></tr>')
        heading = "Ours" if self.study.is_replication else "This run"
        return f"<table><thead><tr><td></td><th>The authors</th><th>{heading}</th></tr></thead>{''.join(rows)}</table>"

    def finding(self, name: str, agents: pd.DataFrame | None = None) -> Finding:
        found = judge(name, self._table_for(CONCLUSIONS[name]) if agents is None else agents)
        if self.study.settings.data == "simulated":
            return replace(found, verdict=UNDECIDED, remark="A simulated stand-in says nothing about the paper.")
        if name == OF_AGENTS and not self.study.is_paper:
            return replace(
                found, verdict=UNDECIDED, remark="This is about the design, and no finding about these participants."
            )
        return found

    def _table_for(self, conclusion: Conclusion) -> pd.DataFrame:
        """Only what its rules ask for is computed."""
        columns = {name for part in conclusion.parts for name in part.columns}
        if "forced" in columns:
            return exposure_table(self.study.everyone)  # to exclude anyone would select on the outcome
        people = self.study.people if conclusion.fits else self.study.behaviour
        return people.join(self.study.in_order) if "by_order" in columns else people

    def finding_record(self, name: str, agents: pd.DataFrame | None = None) -> dict[str, Any]:
        found = self.finding(name, agents)
        parts = list(zip(CONCLUSIONS[name].parts, found.outcomes, strict=True))
        return {
            "verdict": found.verdict,
            "evidence": " ".join([*(_judged(part, each) for part, each in parts), found.remark]).strip(),
            "tests": [{"part": part.claim, **vars(each.test)} for part, each in parts if each.test],
            "box": verdict_box(name, found),
        }

    def verdict(self, name: str, agents: pd.DataFrame | None = None) -> None:
        """Judge a conclusion on the participants or, if it is about them, on simulated `agents`."""
        record = self.finding_record(name, agents)
        display({"text/html": record["box"]} | as_record(findings={name: record}), raw=True)


def verdict_box(name: str, found: Finding) -> str:
    conclusion = CONCLUSIONS[name]
    evidence = "".join(
        f"<li>{MARKS[outcome.verdict]} {escape(_judged(part, outcome))}</li>"
        for part, outcome in zip(conclusion.parts, found.outcomes, strict=True)
    )
    remark = f"<p>{escape(found.remark)}</p>" if found.remark else ""
    rule = "".join(f"<p>{escape(sentence)}</p>" for sentence in conclusion.wording)
    title = (
        f"{MARKS[found.verdict]} The paper's conclusion {as_verb(found.verdict)}: <i>{escape(conclusion.statement)}</i>"
    )
    return box(found.verdict, title, f"<ul>{evidence}</ul>{remark}<details><summary>The rule</summary>{rule}</details>")


def as_verb(verdict: str, count: int = 1) -> str:
    if verdict == HOLDS:
        return "holds" if count == 1 else "hold"
    return f"is {verdict}" if count == 1 else f"are {verdict}"


def _judged(part: Rule, outcome: Outcome) -> str:
    return f"“{part.claim}” {as_verb(outcome.verdict)}: {outcome.evidence}."


def box(kind: str, title: str, body: str) -> str:
    return f'<div class="ynat-box {kind}"><p class="title">{title}</p>{body}</div>'


def _stated(symbol: str, value: str, is_gap: bool) -> str:
    text = value.replace("<", "< ")
    if symbol:
        text = f"{symbol} {text}" if value.startswith("<") or " " in symbol else f"{symbol} = {text}"
    return f"<mark>{escape(text)}</mark>" if is_gap else escape(text)


def _in_a_row(values: list[str]) -> str:
    """A line may break after a comma, and nowhere else."""
    return f"<span>{',</span> <span>'.join(values)}</span>"


def _flattened(values: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    for name, value in values.items():
        if isinstance(value, pd.DataFrame):
            value = value.iloc[0]
        if isinstance(value, pd.Series | dict):
            yield from _flattened({f"{name}.{_FROM_LIBRARIES.get(key, key)}": each for key, each in value.items()})
        elif pd.api.types.is_number(value) and abs(value) < float("inf"):
            yield name, float(value)
