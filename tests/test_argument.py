"""What the front page and the second part say of the authors' data. If one of these fails, rewrite its paragraph."""

import re

import pytest
from books import Book

from ynat.book.documents import ROOT
from ynat.book.report import MARKS
from ynat.book.twins import HABIT_FREE

pytestmark = [pytest.mark.book, pytest.mark.xdist_group("paper")]


def test_robustness(table):
    ranking, graded = table("ranking-by-set-up"), table("verdicts-by-set-up")
    graded = graded.replace({mark: verdict for verdict, mark in MARKS.items()})
    assert set(ranking["first"]) == set(ranking["first by evidence"]) == {"EVPRM"}
    assert (ranking.lead > 2 * ranking.se).all()
    assert ranking.lead[["Lapse", "Reward + 1"]].max() < ranking.lead["As replicated"] / 2
    assert ranking["EVPRM's LOOIC"]["Lapse"] == pytest.approx(64_367, abs=10)
    assert ranking["EVPRM's LOOIC"].diff(-2).iloc[0] > 2 * ranking.lead.max()
    against, held = (graded[graded["As replicated"] == verdict] for verdict in ("contradicted", "holds"))
    assert (against == "holds").any(axis=1).tolist() == [True, True]
    assert (held.Lapse != "holds").sum() == 2
    assert (graded.loc[["h opposes β", "h costs reward"]] == "holds").all(axis=None)

    selection = table("commonest-model", [1, 0])
    assert selection.loc["protected"].max(axis=None) < 0.95
    assert (selection.loc["frequency"].EVPM > (1 - selection.loc["frequency"].EVPRM) / 2).all()
    r = table("population-correlations", [0, 1])
    assert r.loc[("beta", "r0"), "As replicated"] < 0.4 < 0.9 < r.loc[("beta", "r0"), ["low", "Wide priors"]].min()
    assert r.loc[("h", "r0"), "Wide priors"] < 0 < r.loc[("h", "r0"), "As replicated"]
    assert table("reliability").whole.idxmin() == "r0"


def test_taste(papers, table):
    portraits = table("twins-and-people")
    assert portraits["% fitted best by EVPRM"][["Reward alone", "Likes the DAS"]].max() < 6
    off = portraits["paths used"] - portraits["paths used"]["Participants"]
    assert off[list(HABIT_FREE[2:])].abs().max() < 2 < 6 < off["Habit"]

    shares = table("without-habit", [1, 0]).value.unstack()
    assert shares.loc[["evprm_best", "h_varies", "h_opposes_beta", "h_costs_reward"], "Fixed taste"].min() > 0.97
    assert shares.loc["variety_falls", list(HABIT_FREE)].max() < 0.35 < 0.95 < shares.Habit["variety_falls"]
    assert shares.Habit[["das_flat", "das_dominant"]].max() < 0.3
    assert shares["Taste and practice"]["das_flat"] < 0.2 < 0.8 < shares["Fixed taste"]["das_flat"]
    assert shares["Fixed taste"]["variety_falls"] < 0.1
    findings = papers.table("findings", index_col="id")
    assert findings.without_habit.dropna().to_dict() == pytest.approx(shares[list(HABIT_FREE)].max(axis=1).to_dict())
    assert findings.index[findings.without_habit.isna()].tolist() == ["practice", "h_slower", "recoverable"]

    assert table("correlations-without-habit")["r(h, reward)"]["Reward alone"] < -0.4
    rise, reached = table("subgroup-without-habit"), table("subgroup-reached")
    assert rise.change["Reward alone"] > rise.change["Participants"] / 2
    assert (rise.change / rise.t)["Reward alone"] < (rise.change / rise.t)["Participants"]
    assert reached.change["Reward alone"] < 20 < 60 < reached.t["Reward alone"]
    assert reached.change["Taste and practice"] > 90
    assert reached.loc["Reward alone", ["change se", "t se"]].max() < 6
    assert findings.query("verdict == 'holds'").without_habit_se.max() < 0.06


def test_carry_over(table):
    rise = table("on-its-own")["change in % DAS"]
    assert rise["Habit"] > 4 * rise["Participants"]
    order, alarms = table("order-test"), table("order-test-in-twins")
    assert order.p.tolist() == pytest.approx([0.001, 0.04, 0.29], abs=0.02)
    assert order["share of predicted"][3] == pytest.approx(0.4, abs=0.05)
    assert (order.predicted - order.carry_over > 4 * order.se).all()
    assert table("order-test-overall").squeeze() < 0.01
    assert alarms.overall.drop(["Drifting taste", "Habit"]).max() < 8
    assert alarms.loc["Habit", ["c = 1", "c = 3", "c = 10"]].min() > 97
    assert alarms["c = 10"]["Drifting taste"] < 30 < 90 < alarms["c = 1"]["Drifting taste"]

    medians = table("half-lives", [0, 1])["median"]
    assert medians["Participants"].max() < 8 and medians["Fixed taste"].item() < 20 < 100 < medians["Habit"].item()
    assert table("fading-gain").squeeze()["people who gain"] > 60
    recovered = table("two-pulls-recovered").to_numpy()[:, :2]
    assert min(recovered[0, 0], recovered[1, 1]) > 0.85 > 0.15 > max(abs(recovered[0, 1]), abs(recovered[1, 0]))
    assert table("lead-by-part-of-the-tally").share["this block"] == pytest.approx(0.5, abs=0.07)
    pulls, factor = table("two-pulls"), table("stickiness").factor
    assert pulls["lasting mean"]["Participants"] < pulls["lasting mean"]["Fixed taste"]
    assert pulls["short mean"]["Participants"] > 3 * pulls["short mean"]["Fixed taste"]
    assert factor.drop("Participants").max() < 1.1 < 2.5 < factor["Participants"]


def test_refined(table):
    score, weights = table("cross-validated-scores").score, table("extended-weights")
    assert score.is_monotonic_decreasing
    assert (score["EVPRM"] - score["Trees"]) / (score["EVPM"] - score["EVPRM"]) == pytest.approx(3, abs=0.3)
    assert 46 < table("distance-closed")["% closed"].iloc[1] < 50
    above = weights["% above 0"]
    assert min(above["luck"], above["same_start"], 100 - above["zigzag"]) > 70
    assert above["win_stay"] > 90
    assert abs(weights["mean"]["stay"]) < 2 * weights.se["stay"]


def test_the_answer(papers, table):
    measures = table("answer")
    assert measures.lead[["Fixed taste", "Drifting taste", "Habit"]].min() > measures.lead["Participants"] / 2
    people, fixed, drifting, habit = measures["carry-over"][["Participants", "Fixed taste", "Drifting taste", "Habit"]]
    assert fixed + 100 < people < habit - 100
    assert drifting == pytest.approx(people, abs=30)
    assert papers.verdicts[:2].to_dict() == {"repetition_bias": "undecided", "not_strategy": "holds"}
    assert table("order-test").p.max() > 0.05  # so the stricter rule would leave it open

    holding = papers.verdicts[2:].index[papers.verdicts[2:] == "holds"]
    without = papers.table("findings", index_col="id").loc[holding].dropna(subset="without_habit")
    usually = (without.without_habit >= 0.5).sum()
    assert f"But {usually} of the {len(without)} that can be simulated" in papers.said("index")
    assert papers.said("scorecard").count("So it is no evidence of a habit") == usually + 1
    assert (abs(without.without_habit - 0.5) > 4 * without.without_habit_se).all()  # so no other seed changes the count


def test_a_build_without_the_second_part_gives_no_answer_that_rests_on_it(papers, tmp_path):
    said = Book(tmp_path, "paper", "--part", "replication").said("index")
    assert "that can be simulated" not in said
    assert "Of its 17 other conclusions about its data and models, 14 hold" in said


def test_the_readme_says_what_the_front_page_says(papers):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    result = re.search(r"<!-- result -->\n(.*?)\n\n!\[", readme, re.S)[1]
    assert " ".join(result.replace("*", "").replace("'", "’").split()) in papers.said("index")
