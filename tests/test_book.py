"""Whole builds: of the paper's data, and of studies that look nothing like it."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

import nbformat
import numpy as np
import pandas as pd
import pytest
from running import ynat_command
from ynat.book.sources import ROOT, pages

import ynat
from ynat.book.execute import RECORD, record_of
from ynat.runtime.files import write_table

pytestmark = pytest.mark.book
IDS = ["007", "NA", "Müller", "=1+1", "<b>x</b>", "$a$ `b` {ref}`c`"]


class Book:
    def __init__(self, folder, data, *options):
        if isinstance(data, pd.DataFrame):
            write_table(data, folder / "trials.csv")
            data = folder / "trials.csv"
        self.out, self.command = folder / "out", ["build", "--data", data, "--out", folder / "out", *options]
        ynat_command(*self.command)
        self.verdicts = self.table("findings").set_index("id").verdict
        for path in (self.out / "html").rglob("*"):
            if path.suffix in (".html", ".ipynb"):
                assert not re.search(f"{folder}|{sys.prefix}|{ROOT}/", path.read_text(encoding="utf-8")), path
        for name in (name for name, page in pages().items() if page.is_notebook):
            assert not re.search(r"(?<!np\.)\bnan\b|\binf\b|–%", self.said(name)), name
            if pages()[name].part != "course":
                assert all("data" in output for output in self.outputs(name)), f"{name} has raw output"

    def table(self, name):
        return pd.read_csv(
            self.out / "results" / f"{name}.csv", dtype={"participant": str}, keep_default_na=False, na_values=""
        )

    def outputs(self, name):
        cells = nbformat.read(self.out / "notebooks" / f"{name}.ipynb", 4).cells
        return [output for cell in cells for output in cell.get("outputs", ())]

    def said(self, name):
        return "\n".join(output.get("data", {}).get("text/markdown", "") for output in self.outputs(name))

    def html(self, name):
        return (self.out / "html" / f"{name}.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def papers(real, tmp_path_factory):
    return Book(tmp_path_factory.mktemp("paper"), "paper")


@pytest.mark.xdist_group("paper")
def test_every_number_of_the_paper_matches_the_reference(papers, shared):
    ours = papers.table("claims").set_index("id")
    reference = pd.read_csv(shared / "reference" / "claims.csv", index_col="id")
    pd.testing.assert_frame_equal(ours[["where", "paper"]], reference[["where", "paper"]])
    known = reference.recomputed.dropna()
    np.testing.assert_allclose(ours.ours[known.index], known, rtol=2e-3, atol=1e-9)
    assert ours.ours.notna().all()
    assert (ours.ours_psis.notna() == (ours["where"] == "Table 2")).all()


@pytest.mark.xdist_group("paper")
def test_the_scorecard_separates_the_kinds_of_difference(papers):
    verdict = papers.table("claims").set_index("id").verdict
    assert verdict[["halves.das.t", "ppc.das_trials", "sample.age.sd", "halves.rt.p"]].eq("match").all()
    assert verdict[["optimal_halves.optimal.F", "ppc.h.r", "bonus.rt.all.mean"]].eq("preprint error").all()
    assert verdict[["comparison.EVPRM.looic", "subgroup.das.t"]].eq("estimator").all()
    assert (verdict == "rounding").sum() == 5
    assert len(papers.verdicts) == 16
    assert papers.verdicts[["evprm_best", "evprm_never_worse"]].tolist() == ["holds", "contradicted"]
    assert papers.table("fits").groupby("model").size().to_dict() == dict.fromkeys([*ynat.MODELS, "Refined"], 70)
    assert "fails its checks" not in papers.said("population")


@pytest.mark.parametrize(("width", "scheme"), [(1300, "light"), (360, "dark")])
@pytest.mark.xdist_group("paper")
def test_every_page_works_offline(papers, browser, width, scheme):
    viewport, faults = {"width": width, "height": 740}, []
    with browser.new_context(offline=True, viewport=viewport, color_scheme=scheme) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append((page.url, message.text)))
        page.on("pageerror", lambda error: faults.append((page.url, str(error))))
        page.on("requestfailed", lambda request: faults.append((page.url, request.url)))
        for name in pages():
            page.goto((papers.out / "html" / f"{name}.html").as_uri())
            page.wait_for_function(
                "[...document.querySelectorAll('.math')].every((m) => m.querySelector('mjx-container'))"
            )
            assert page.locator("mjx-merror, .problematic, .system-message").count() == 0, name
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            for image in page.locator("article img").all():
                assert len(image.get_attribute("alt").split()) > 5, name
                assert image.evaluate("(image) => image.naturalWidth && getComputedStyle(image).filter") == "none"
            page.evaluate("document.querySelectorAll('article code').forEach((code) => code.remove())")
            prose = page.evaluate(
                "[...document.querySelectorAll('article :is(p, td)')].map((p) => p.innerText).join('\\n')"
            )
            assert not re.search(r"\bnan\b|\bNone\b(?! of)|\*\*|\\[a-z]{3}|In short\.\s*$", prose, re.M), name
            for link in map(urlparse, page.evaluate("[...document.links].map((link) => link.href)")):
                if link.scheme == "file":
                    target = Path(unquote(link.path))
                    assert target.is_file(), (name, target)
                    assert not link.fragment or f'id="{link.fragment}"' in target.read_text(encoding="utf-8")
    assert faults == []


@pytest.mark.xdist_group("paper")
def test_the_explorer_follows_its_sliders(papers, browser):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((papers.out / "html" / "models.html").as_uri())
        rewards = []
        for stop in ("0", "5"):
            page.locator("#ynat-explorer input").nth(1).fill(stop)
            rewards.append(int(re.search(r"earn (\d+)", page.inner_text("#ynat-explorer p"))[1]))
    assert rewards[0] == pytest.approx(50, abs=4)  # a blind pick, at β = 0
    assert rewards[1] > 70


@pytest.mark.xdist_group("paper")
def test_a_downloaded_chapter_runs_alone_with_other_parameters(papers, tmp_path):
    chapter = papers.out / "html" / "_sources" / "behaviour.ipynb"
    command = [sys.executable, "-m", "papermill", chapter, "rerun.ipynb", "-p", "exclusion_threshold", "0.6"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    kept = ynat.exclude(ynat.read_trials("paper"), 0.6)[0].query("sequence.str.len() == 4")
    expected = (kept.sequence == "LDDL").groupby(kept.participant).mean().mean()
    assert record_of(nbformat.read(tmp_path / "rerun.ipynb", 4))["claims"]["all.das.mean"] == pytest.approx(expected)
    assert RECORD not in chapter.read_text(encoding="utf-8")


@pytest.mark.xdist_group("paper")
def test_an_interrupted_build_leaves_the_last_site_whole(papers):
    def contents():
        return {path: path.read_bytes() for path in papers.out.glob("[hnr]*/**/*") if path.is_file()}

    before = contents()
    command = [sys.executable, "-c", "from ynat.cli import main; main()", *papers.command, "-p", "seed", "77"]
    with pytest.raises(subprocess.TimeoutExpired):
        subprocess.run(command, capture_output=True, timeout=12, check=False)
    assert contents() == before
    ynat_command(*papers.command)
    assert contents() == before


def test_an_evpm_cohort_on_an_odd_design_shows_no_repetition_bias(tmp_path):
    design = ynat.generate_design(4, blocks=10, trials=15, das="RDRL", das_sum=20, bonus_value=0)
    trials = ynat.simulate("EVPM", 16, parameters={"beta": np.linspace(3, 9, 16), "r0": 55}, design=design, seed=2)
    trials["arm"] = np.where(trials.participant < "sim09", "<i>low</i>", "$high$")
    trials["participant"] = trials.participant.replace(dict(zip(trials.participant.unique(), IDS, strict=False)))
    trials.loc[trials.participant == "NA", "sequence"] = ""
    trials = trials[(trials.participant != "<b>x</b>") | (trials.block < 4)]
    trials = trials[(trials.participant != IDS[-1]) | (trials.block < 6)]
    book = Book(tmp_path, trials, "--quick", "--draws", "-p", "group", "ARM", "--part", "beyond")

    assert book.verdicts["evprm_best"] == "contradicted"
    assert "holds" not in book.verdicts.filter(regex="^h_|evprm|subgroup|groups").tolist()
    assert book.verdicts["bonus_raises_das"] == "undecided"
    assert book.table("claims").verdict.isna().all()
    assert "should not be read as a repetition bias" in book.said("individuals")
    assert "RT: not tested" in book.said("behaviour")
    assert re.search("significantly related to .*β", book.said("groups"))
    assert "Differences from the group" in book.said("population")
    assert "&lt;b&gt;x&lt;/b&gt;" in book.html("behaviour")
    for name in pages():
        assert "Simulated data" in book.html(name)
        assert not re.search("<b>x</b>|<i>low", book.html(name))
    people = book.table("participants").set_index("participant")
    assert {"007", "NA", "Müller", "'=1+1"} <= set(people.index)
    assert people.index[people.excluded].tolist() == ["NA"]
    assert people.arm["007"] == "<i>low</i>"
    assert (book.out / "results" / "draws_EVPM.nc").exists()


def test_an_evpbm_cohort_shows_no_repetition_bias(tmp_path):
    trials = ynat.simulate("EVPBM", 12, parameters={"beta": 4, "b_das": 40}, design=ynat.generate_design(5, 6), seed=3)
    book = Book(tmp_path, trials, "--quick", "--part", "replication")
    assert book.verdicts["evprm_best"] == "contradicted"
    assert "holds" not in book.verdicts.filter(regex="^h_|evprm|subgroup|groups").tolist()
    assert "EVPBM has the lowest LOOIC" in book.said("index")


def test_one_participant_with_one_block_and_only_the_required_columns(tmp_path):
    trials = ynat.simulate("EVPRM", 1, design=ynat.generate_design(6, blocks=1), seed=4).iloc[:, :8]
    book = Book(tmp_path, trials, "--quick", "--part", "beyond", "--part", "planning")
    assert set(book.verdicts.drop("recoverable")) == {"undecided"}
    assert "is left out, because" in book.said("population")


def test_five_participants_with_their_own_grids_and_other_settings(tmp_path):
    parts = [
        ynat.simulate("EVPRM", 1, design=ynat.generate_design(seed, 6, 8 + seed), seed=seed).assign(participant=seed)
        for seed in range(5)
    ]
    trials = pd.concat(parts).assign(rt_ms=lambda table: 900 + table.trial * table.participant, score=1)
    options = ["-p", "models", "EVPM,EVM", "-p", "priors", "r0=Gamma(2, 0.04)", "-p", "group", "score"]
    book = Book(tmp_path, trials, "--quick", "--part", "replication", *options)
    assert set(book.table("fits").model) == {"EVPM", "EVM"}
    assert book.verdicts["evprm_best"] == "undecided"
    assert "5 different designs" in book.said("task")
    assert "r0=Gamma(2, 0.04)" in book.html("provenance")


def test_the_simulated_stand_in_gives_no_verdicts(tmp_path):
    book = Book(tmp_path, "simulated", "--quick", "--part", "replication")
    assert set(book.verdicts) == {"undecided"}
    assert book.table("claims").verdict.isna().all()
    assert all("give no verdict on the paper" in book.html(name) for name in pages())
