"""The whole book of the paper's data."""

import re
import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest
from running import ynat_command

import ynat
from ynat.book.documents import notebooks
from ynat.book.records import RECORD, record_of

pytestmark = [pytest.mark.book, pytest.mark.xdist_group("paper")]


def test_every_number_of_the_paper_matches_the_reference(papers, shared):
    ours = papers.table("claims", index_col="id")
    reference = pd.read_csv(shared / "reference" / "claims.csv", index_col="id")
    pd.testing.assert_frame_equal(ours[["where", "paper"]], reference[["where", "paper"]])
    known = reference.recomputed.dropna()
    np.testing.assert_allclose(ours.ours[known.index], known, rtol=2e-3, atol=1e-9)


def test_every_number_of_the_paper_is_reproduced_or_its_gap_has_a_checked_cause(papers):
    """This needs only the public data: the paper's own print is the reference."""
    claims = papers.table("claims", index_col="id")
    assert claims.ours.notna().all()
    assert (claims.ours_psis.notna() == claims["where"].isin(["Table 2", "EVPRM subgroup"])).all()
    assert claims.verdict.value_counts().to_dict() == {
        "match": 134,
        "estimator": 27,
        "preprint error": 15,
        "rounding": 3,
        "differs": 3,
    }
    assert claims.cause[claims.verdict == "preprint error"].value_counts().to_dict() == {
        "Computed on 66 people": 8,
        "Lost sign": 2,
        **dict.fromkeys(["Swapped digits", "One wrong digit", "Shifted decimal point"], 1),
        **dict.fromkeys(["Another effect's value", "At odds with its own r"], 1),
    }
    assert set(claims.cause[["corr.h_r0.r", "corr.h_reward.r"]]) == {"Sampling noise"}
    assert set(claims.cause[claims["where"] == "EVPRM subgroup"]) == {"PSIS"}
    assert claims.cause["comparison.EVPM.looic"] == "PSIS and stuck chains"


def test_every_printed_value_stands_beside_ours_in_its_chapter_and_is_linked(papers):
    links = re.findall(r'<th><a href="([\w-]+)\.html#[\w-]+">([^<]+)</a></th>', papers.html("scorecard"))
    assert len(links) >= papers.table("claims").what.nunique()
    for chapter, label in links:
        assert f"<th>{label}</th>" in papers.html(chapter)
    assert not re.search(r"\w+\.\w+\.(mean|eta)", papers.said("scorecard"))
    assert "F = 293.89, p < .001, η²G = .47F = 239.89" in papers.said("behaviour")


def test_the_verdicts_rest_on_the_same_tests_as_the_chapters(papers):
    ours = papers.table("claims", index_col="id").ours
    tests = papers.table("tests").groupby("finding").statistic.apply(list)
    for finding, claims in {
        "practice": ["halves.reward.t", "halves.rt.t", "halves.timeouts.t"],
        "bonus_raises_das": ["bonus.das.t"],
        "partial_das_rises": ["halves.partial.t"],
        "subgroup_das_rises": ["subgroup.das.t"],
        "h_costs_reward": ["corr.h_reward.r", "corr.beta_reward.r"],
        "h_slower": ["corr.h_rt.r", "corr.h_timeouts.r"],
    }.items():
        assert tests[finding] == pytest.approx(ours[claims].tolist())
    assert papers.verdicts.value_counts().to_dict() == {"holds": 15, "contradicted": 2, "undecided": 2}
    assert papers.table("fits").groupby("model").size().to_dict() == dict.fromkeys([*ynat.MODELS, "Refined"], 70)
    assert "fails its checks" not in papers.said("robustness")


def test_the_log_names_each_chapter_as_it_ends(papers):
    assert all(f"Finished {each.path.name} in " in papers.printed for each in notebooks(has_question=False))


def test_a_manuscript_gets_every_figure_table_and_reference(papers):
    results = papers.out / "results"
    for name in [*(f"figure-{k}" for k in range(1, 12)), "appendix-figure-1", "without-habit", "answer"]:
        assert (results / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert "<svg" in (results / "figures" / f"{name}.svg").read_text(encoding="utf-8")
    shown = sum(
        papers.html(each.name).count('src="_images/')
        for each in notebooks()
        if each.part not in ("course", "") and each.name in papers.pages
    )
    assert len([path for path in results.glob("figures/*.svg") if not path.stem.startswith("index")]) == shown
    reward = papers.table("tables/table-1", index_col=[0, 1]).reward["test"]
    test = papers.table("tests").query("part == 'Reward rises between the halves'").iloc[0]
    assert [reward.low, reward.high, reward.cohen_d] == pytest.approx([test.low, test.high, test["size"]], abs=1e-4)
    methods = (results / "methods.md").read_text(encoding="utf-8")
    assert re.search(r"70 participants.*\(Vehtari et al\., 2017\).*# References.*Vehtari, A\.", methods, re.S)


def test_a_downloaded_chapter_runs_alone_on_other_data_and_settings(papers, trials, tmp_path):
    def rerun(*parameters):
        command = [sys.executable, "-m", "papermill", chapter, "rerun.ipynb", *parameters]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return record_of(nbformat.read(tmp_path / "rerun.ipynb", 4))

    chapter = papers.out / "html" / "_sources" / "behaviour.ipynb"
    assert not re.search(f"{re.escape(RECORD)}|{{(cite|term|eval)|\\)=", chapter.read_text(encoding="utf-8"))
    kept = ynat.exclude(ynat.read_trials("paper"), 0.6)[0].query("sequence.str.len() == 4")
    expected = (kept.sequence == "LDDL").groupby(kept.participant).mean().mean()
    assert rerun("-p", "exclusion_threshold", "0.6")["claims"]["all.das.mean"]["ours"] == pytest.approx(expected)
    trials.query("block == 1").iloc[:, :8].to_csv(tmp_path / "short.csv", index=False)
    assert (
        "three people who played both halves"
        in rerun("-p", "data", "short.csv", "-p", "min_trials", "5")["failed"].values()
    )


# Stops the build as Ctrl-C would, once it has put three of its new files in place.
WHILE_PUBLISHING = """
import os, pathlib, signal
from ynat.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts without it
replace, placed = pathlib.Path.replace, []
def stopping(path, target):
    if path.name.endswith("ynat-new") and len(placed.append(path) or placed) == 4:
        os.kill(os.getpid(), signal.SIGINT)
    return replace(path, target)
pathlib.Path.replace = stopping
main()
"""


def test_an_interrupted_build_leaves_the_last_site_whole(papers):
    def contents():
        return {path: path.read_bytes() for path in papers.out.glob("[hnr]*/**/*") if path.is_file()}

    before = contents()
    command = [sys.executable, "-c", "from ynat.cli import main; main()", *papers.command, "-p", "seed", "77"]
    with pytest.raises(subprocess.TimeoutExpired):
        subprocess.run(command, capture_output=True, timeout=12, check=False)
    assert contents() == before
    command = [sys.executable, "-c", WHILE_PUBLISHING, *papers.command, "--part", "replication"]
    assert "Aborted" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert contents() == before
    assert "replaced" not in ynat_command(*papers.command)
    assert contents().keys() == before.keys()
    assert all(content == before[path] for path, content in contents().items() if path.suffix != ".js")
    assert b'"figure 7"' in contents()[papers.out / "html" / "searchindex.js"].lower()
