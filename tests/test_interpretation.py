"""What the paragraphs headed "In the authors' data" assert. If one of these fails, rewrite its paragraph."""

import numpy as np
import pandas as pd
import pytest

import ynat
from ynat.analysis.behaviour import annotate
from ynat.book.documents import notebooks
from ynat.book.execute import INTERPRETATION

pytestmark = [pytest.mark.book, pytest.mark.xdist_group("paper")]

# How many such paragraphs each chapter has. A new one needs its assertions here.
PARAGRAPHS = {"task": 1, "behaviour": 4, "models": 1, "fitting": 3, "comparison": 6}
PARAGRAPHS |= {"individuals": 3, "predictions": 2, "recovery": 1, "scorecard": 2}
PARAGRAPHS |= {"index": 1, "robustness": 4, "taste": 4, "carry-over": 4, "refined": 2, "answer": 2}


@pytest.fixture
def people(papers):
    everyone = papers.table("participants").set_index("participant")
    return everyone.rename(columns={f"EVPRM_{name}_mean": name for name in ("h", "beta", "r0")})


def test_every_paragraph_is_accounted_for_and_shown(papers):
    for document in notebooks(has_question=False):
        count = sum(INTERPRETATION in cell.metadata.get("tags", ()) for cell in document.notebook().cells)
        assert count == PARAGRAPHS.get(document.name, 0) == papers.said(document.name).count("In the authors’ data")


def test_task(table, real):
    facts = table("design").value
    best, das, blind = (facts[f"{who}'s mean reward"] for who in ("The best path", "The DAS", "A random path"))
    assert facts["Share of trials with the DAS optimal"] < 0.5
    assert 0 < best - das < (das - blind) / 2
    paid = real[real.sequence == "LDDL"].query("reward > 0").groupby(["block", "trial"]).reward
    assert (paid.nunique() == 1).all()


def test_behaviour(papers, table):
    anova, tests = table("optimality-by-half-test"), papers.table("tests").set_index("part")
    assert anova.ng2["das_optimal"] > 100 * anova.ng2["half"]
    assert anova.p_unc["das_optimal * half"] < 0.05
    off_optimum = tests.loc["It does not rise where the DAS is not optimal"]
    assert abs(off_optimum.estimate) < 0.01 < -tests.estimate["DAS use does not rise between the halves"]
    assert table("das-by-half-test").p_val.item() > 0.05
    assert table("first-move-by-half-test").p_val.item() < 0.001
    assert table("variety-and-reward-test").r.item() < 0
    assert table("variety-steps-test")["T"]["2 to 3"] < -1 < 2 < table("variety-steps-test")["T"]["3 to 4"]
    assert table("without-habit", [0, 1]).value["Habit", "variety_falls"] > 0.95
    holding = ["bonus_raises_das", "practice", "das_flat", "partial_das_rises", "variety_falls"]
    assert set(papers.verdicts[holding]) == {"holds"}


def test_models(table):
    habit = table("simulated-habit")
    assert habit.late["Both"] > 2 * habit.early["Both"]
    assert habit["second half"]["Both"] - habit["first half"]["Both"] > 0.15
    assert habit.late["Reward alone"] <= habit.early["Reward alone"]
    assert abs(table("table-1", [0, 1]).p_das["test", "low"]) < 0.05


def test_fitting(papers, table, people, real):
    both = table("first-participant-by-both")
    gaps = (both["NUTS mean"] - both["lattice mean"]).abs()
    assert (gaps / both["lattice sd"]).max() < 0.15
    assert gaps["LOOIC"] < 2
    torn = table("second-modes").index[0]
    assert table("second-modes").max().item() < 0.2
    draws = pd.DataFrame(ynat.fit(real[real.participant == str(torn)]).draws(str(torn)))
    assert draws.h[draws.r0 < 55].mean() < 0.25 < draws.h[draws.r0 > 60].mean()
    assert papers.verdicts["h_varies"] == "holds"
    assert (people.h < 0.05).mean() > 0.4


def test_comparison(papers, table, people, real):
    exact, psis, stuck = (
        table("comparison-across-participants"),
        table("comparison-by-psis"),
        table("comparison-with-stuck-chains"),
    )
    assert list(exact.index[:4]) == list(psis.index) == list(stuck.index) == ["EVPRM", "EVPBM", "EVPM", "EVM"]
    rival = exact.loc["EVPBM"]
    assert rival.dse_participants > 2 * rival.dse
    assert rival.dlooic / rival.dse_participants == pytest.approx(3, abs=0.3)
    assert exact.log_evidence.idxmax() == "EVPRM"
    assert exact.looic["EVM"] > exact.looic["Guessing"]
    trials = annotate(real)
    worthless = ynat.fit(real, "EVM").pointwise.merge(trials).query("expected_reward == 0")
    assert -2 * (worthless.elpd + np.log(36)).sum() > exact.looic["EVM"] - exact.looic["Guessing"]

    missed = table("psis-error-by-kind-of-choice", [0, 1]).understated.unstack().drop("EVM")
    assert (missed[True] > 20 * missed[False].abs()).all()
    assert missed[True].idxmax() == "EVPRM"
    assert stuck.added[["EVPM", "EVPBM"]].tolist() == pytest.approx([377, 657], abs=10)
    assert abs(rival.looic - 73285.86) < 0.1 * stuck.added["EVPBM"]

    leads = table("lead-by-slips")
    assert table("table-2").best["EVPRM"] < len(people) / 2
    assert leads["sum"][True] > 0 > leads["sum"][False]
    known = trials.is_das | trials.duplicated(["participant", "block", "sequence"])
    slipped = (known & (trials.expected_reward == 0)).groupby(trials.participant).any()
    assert people.beta[slipped].median() < people.beta[~slipped].median() / 2
    assert papers.verdicts["evprm_never_worse"] == "contradicted"
    assert "the same rule gives: holds" in papers.said("comparison")

    assert papers.verdicts[["groups_differ", "r0_same", "subgroup_das_rises"]].tolist() == [
        "holds",
        "contradicted",
        "holds",
    ]
    assert 0.04 < table("best-fit-groups-test").p_unc["r0"] < 0.05
    scores = np.sort(people[["EVPRM_looic", "EVPBM_looic", "EVPM_looic"]])
    assert (scores[:, 1] - scores[:, 0] < 2).sum() >= 10
    assert psis.best[:3].tolist() != [27, 15, 28]
    assert set(papers.table("claims").query("where == 'EVPRM subgroup'").cause) == {"PSIS"}
    separate = table("separate-h-for-the-das").loc["Separate h"]
    assert 0 < separate.dlooic < separate.dse_participants
    estimates = table("separate-h-estimates")
    assert estimates.r["other sequences"] > 0.9
    assert estimates["mean h"]["other sequences"] > 0.8 * estimates["mean h"]["EVPRM"]


def test_individuals(papers, table, people):
    tests = table("all-correlations", [0, 1])
    assert tests.r["h", "beta"] < -0.7
    assert people.h.between(0.1, 0.5).mean() < 0.1
    assert tests.p_unc["r0", "p_das"] > 0.05
    assert tests.r["h", "reward"] == pytest.approx(-0.695, abs=0.0005)
    assert tests.r["h", "reward"] / 2 < table("h-and-reward-given-beta").r.item() < 0
    assert people.EVPRM_r0_sd[people.beta < 0.5].median() > 0.8 * np.sqrt(55) / 0.75  # the prior's SD
    assert set(papers.verdicts[["h_costs_reward", "h_slower"]]) == {"holds"}


def test_predictions(papers, table):
    r = table("matched-correlations").r
    assert papers.verdicts["above_chance"] == "holds"
    assert r["h"] < -0.5 < 0.7 < min(r["beta"], r["p_das"])
    leading = table("matched-by-model").drop("EVM")
    assert np.ptp(leading.All) < 0.03
    assert leading.Other.idxmax() != "EVPRM"


def test_recovery(papers, table):
    r, weak = table("recovery", [0, 1]).r, table("recovery-of-weak-habits")
    assert r["EVPRM"].min() > 0.8
    assert r.index[r < 0.7].tolist() == [("EVPBM", "b_das")]
    assert papers.verdicts["recoverable"] == "undecided"
    assert weak.true_h[False] < weak.fitted_h[False] < weak.fitted_h[True] / 2


def test_scorecard(papers):
    assert papers.verdicts.index[papers.verdicts == "contradicted"].tolist() == ["evprm_never_worse", "r0_same"]
    claims = papers.table("claims", index_col="id")
    for name in claims.index[claims.verdict == "preprint error"]:
        if (p := f"{name.rpartition('.')[0]}.p") in claims.index:
            assert (float(claims.paper[p].lstrip("<")) < 0.05) == (claims.ours[p] < 0.05), name
