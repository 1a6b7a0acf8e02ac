"""Several visits, parameters by level, and forced trials: from the files to the likelihood."""

import arviz as az
import numpy as np
import pandas as pd
import plain
import pytest
from scipy import stats

import ynat
from ynat.analysis.behaviour import annotate, measures
from ynat.errors import DataWarning, YnatError
from ynat.inference.nuts import pymc_model

VALUES = {"h": 0.3, "beta": 4.0, "r0": 55.0}
# EVPRM again, but by way of a memory with a parameter, which is compiled.
LEARNER = ynat.Model(
    "Learner",
    ynat.MODELS["EVPRM"].priors,
    [ynat.models.proxy_value, lambda tally: np.log(1 + tally)],
    {"tally": ynat.Memory(lambda tally, chosen, h: tally + h * chosen)},
)


@pytest.fixture(scope="module")
def two_visits(design):
    both = pd.concat([design.assign(session=1), design.assign(session=2)])
    agents = ynat.simulate("EVPRM", 3, parameters=VALUES, design=both, seed=5).filter(regex="^(?!true_|simulated)")
    agents.loc[[3, 40, 79], ["sequence", "points", "reward"]] = ["", None, 0]
    return ynat.read_trials(agents)


def run_on(trials):
    return trials.assign(block=trials.block + 4 * (trials.session - 1))


def log_p(fit, key):
    return fit.likelihood(key).pointwise({name: np.array([value]) for name, value in VALUES.items()})[:, 0]


def by_plain_loop(rows):
    return pd.Series(np.log(plain.probabilities(rows, "EVPRM", **VALUES)), rows.index[rows.sequence.str.len() == 4])


def test_sessions_are_one_run_whether_their_blocks_restart_or_run_on(two_visits):
    restarting, running = ynat.fit(two_visits.sample(frac=1, random_state=0)), ynat.fit(run_on(two_visits))
    pd.testing.assert_frame_equal(restarting.summary, running.summary)
    np.testing.assert_allclose(log_p(restarting, "sim1"), by_plain_loop(run_on(two_visits)[:80]))
    pd.testing.assert_frame_equal(*(measures(annotate(each), "half") for each in (two_visits, run_on(two_visits))))


def test_a_session_of_one_block_still_begins_a_new_one(two_visits):
    short = two_visits.query("block == 1 and participant == 'sim2'")
    np.testing.assert_allclose(log_p(ynat.fit(short), "sim2"), by_plain_loop(run_on(short)))


@pytest.mark.parametrize("model", ["EVPRM", LEARNER], ids=["tables", "compiled"])
@pytest.mark.parametrize("restart", [None, "session"])
@pytest.mark.parametrize("by", ["session", "BONUS", "half"])
def test_a_level_is_scored_alone_while_the_history_runs_on(two_visits, model, by, restart):
    fit, own = ynat.fit(two_visits[:80], model, by=by, restart=restart), run_on(two_visits[:80])
    lives = [rows for _, rows in own.groupby("session")] if restart else [own]
    expected, level = pd.concat(map(by_plain_loop, lives)), own.bonus if by == "BONUS" else own.session
    for value, part in expected.groupby(level):
        np.testing.assert_allclose(log_p(fit, ("sim1", value)), part, rtol=1e-8)
    assert fit.summary.set_index(by.lower()).trials.to_dict() == expected.groupby(level).size().to_dict()
    rows = fit.trialwise()
    pd.testing.assert_frame_equal(rows[["session", "block", "trial"]], two_visits[:80][["session", "block", "trial"]])
    np.testing.assert_allclose(rows.groupby(by.lower()).p_choice.mean(), fit.summary.match, rtol=1e-6)


def test_pymc_and_arviz_see_the_same_levels(two_visits):
    fit = ynat.fit(two_visits, LEARNER, by="bonus", restart="session")
    graph = pymc_model(fit.likelihood(("sim2", 1)))
    point = {"h_logodds__": np.log(0.3 / 0.7), "beta_log__": np.log(4), "r0_log__": np.log(55)}
    assert graph.compile_fn(graph.potentiallogp, mode="FAST_COMPILE")(point) == pytest.approx(
        log_p(fit, ("sim2", 1)).sum()
    )
    draws = fit.to_arviz()
    means = draws.posterior.beta.mean(["chain", "draw"]).set_index(participant_bonus=["participant", "bonus"])
    np.testing.assert_allclose(means.unstack(), fit.means.beta.unstack(), rtol=0.03)
    assert -2 * az.loo(draws).elpd == pytest.approx(ynat.compare([fit]).looic.iloc[0], abs=2)


def test_a_constant_habit_does_not_change_between_the_halves():
    agents = ynat.simulate("EVPRM", 100, seed=3)
    whole, halves = (ynat.fit(agents, by=by) for by in (None, "half"))
    assert stats.ttest_rel(*halves.means.h.unstack().T.values).pvalue > 0.05
    renamed = ynat.fit(agents, ynat.Model("By half", whole.model.priors, whole.model.terms), by="half")
    assert set(ynat.compare([whole, renamed]).index) == {"EVPRM", "By half"}


@pytest.mark.parametrize(
    "labels", [("ses-09", "ses-10"), ("Pre", "Post"), ("T9", "T10"), ("2026-12-30", "2027-01-02"), ("1.0", "2.0")]
)
def test_the_order_of_sessions_follows_from_their_names(two_visits, labels):
    named = two_visits.assign(session=two_visits.session.map(dict(enumerate(labels, 1))))[::-1]
    pd.testing.assert_frame_equal(ynat.read_trials(named).drop(columns="session"), two_visits.drop(columns="session"))


def test_names_without_an_order_take_it_from_the_blocks_or_are_refused(two_visits):
    crossed = np.where((two_visits.session == 1) == (two_visits.participant == "sim1"), "drug", "placebo")
    fit = ynat.fit(run_on(two_visits).assign(session=crossed)[::-1], by="session")
    assert fit.summary.session.tolist() == ["drug", "placebo", *["placebo", "drug"] * 2]
    np.testing.assert_allclose(fit.summary.looic, ynat.fit(two_visits, by="session").summary.looic)
    with pytest.raises(YnatError, match="nothing shows in which order the sessions 'drug', 'placebo'"):
        ynat.read_trials(two_visits.assign(session=crossed))


@pytest.mark.parametrize("labels", [("20mg", "0mg"), ("15122026", "05012027"), ("post", "test")])
def test_a_name_that_only_looks_like_an_order_gives_way_to_the_blocks(two_visits, labels):
    named = run_on(two_visits).assign(session=two_visits.session.map(dict(enumerate(labels, 1))))
    assert ynat.read_trials(named[::-1]).block.tolist() == named.block.tolist()


def test_halves_are_even_when_only_some_peoples_blocks_run_on(two_visits):
    mixed = pd.concat([run_on(two_visits[:80]), two_visits[80:]])
    assert (annotate(mixed).half == mixed.session).all()


def test_folders_name_the_participant_and_the_session(two_visits, tmp_path):
    for (person, session), rows in two_visits.groupby(["participant", "session"]):
        (folder := tmp_path / f"sub-{person}" / f"ses-0{session}" / "beh").mkdir(parents=True)
        rows.drop(columns=["participant", "session"]).to_csv(folder / "ynat.csv", index=False)
    expected = two_visits.assign(participant="sub-" + two_visits.participant)
    pd.testing.assert_frame_equal(ynat.read_trials(tmp_path), expected)
    rows.assign(session=1).to_csv(folder / "ynat.csv", index=False)
    with pytest.raises(YnatError, match="it says 1, but the path says session 2"):
        ynat.read_trials(tmp_path)


def test_visits_that_cannot_be_told_apart_are_refused(two_visits):
    with pytest.raises(YnatError, match="If these are two visits, number them in a column session"):
        ynat.read_trials(two_visits.drop(columns="session"))
    with pytest.raises(YnatError, match="column session: it is empty here"):
        ynat.read_trials(two_visits.assign(session=two_visits.session.where(two_visits.session == 1)))
    with pytest.raises(YnatError, match="'sim1, session 2' repeats 'sim1, session 1'"):
        ynat.read_trials(pd.concat([two_visits[:40], two_visits[:40].assign(session=2)]))
    with pytest.warns(DataWarning, match="No session is given for trials of 'sim3'"):
        once = ynat.read_trials(two_visits[:200].assign(session=two_visits.session[:160]))
    assert set(once.session[160:]) == {1}


@pytest.mark.parametrize(
    ("by", "message"), [("dose", "no column 'dose'"), ("gappy", "block 1, trial 1. Fill"), ("model", "of their own")]
)
def test_a_column_that_cannot_divide_the_trials_is_refused(two_visits, by, message):
    with pytest.raises(YnatError, match=message):
        ynat.fit(two_visits.assign(gappy=two_visits.trial.where(two_visits.trial > 1), model=1), by=by)


@pytest.fixture(scope="module")
def forced():
    design = ynat.generate_design(1, blocks=8)
    design["forced"] = np.where(design.block <= 2, "RDRL", None)
    return ynat.simulate("EVPM", 12, parameters={"beta": 5, "r0": 55}, design=design, seed=1)


def test_forced_trials_enter_the_history_and_not_the_likelihood(forced):
    own = forced[:160]
    assert set(own.sequence[:40]) == {"RDRL"}
    for model in ("EVPRM", LEARNER):
        fit = ynat.fit(own, model)
        np.testing.assert_allclose(log_p(fit, "sim01"), by_plain_loop(own)[40:], rtol=1e-8)
        assert fit.summary.trials.tolist() == [120]
    rows = ynat.fit(own).trialwise()
    assert (rows.p_choice.isna() == (own.block <= 2)).all()
    assert rows["count"][39] == 39


def test_forced_agents_without_a_habit_are_not_given_one(forced):
    assert ynat.compare(ynat.fit(forced, name) for name in ("EVPRM", "EVPM")).best["EVPM"] == 12
    as_flags = forced.assign(forced=forced.forced.notna().astype(int))
    pd.testing.assert_frame_equal(ynat.read_trials(as_flags), ynat.read_trials(forced))


def test_forced_trials_count_for_no_measure_and_no_exclusion(forced):
    free = forced[forced.block > 2].drop(columns="forced")
    pd.testing.assert_frame_equal(measures(annotate(forced), "half"), measures(annotate(free), "half"))
    assert len(ynat.exclude(forced, min_trials=121)[1]) == 12
    assert ynat.exclude(forced.assign(forced=forced.forced.notna().astype(int)), min_trials=120)[1].empty
