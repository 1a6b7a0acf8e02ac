"""Trial-wise regressors, and what ArviZ gets."""

import arviz as az
import joblib
import numpy as np
import pandas as pd
import plain
import pytest
from running import ynat_command
from scipy import stats

import ynat
from ynat.errors import ConvergenceWarning


def test_trialwise_equals_a_plain_loop_also_on_a_time_out(trials):
    fit = ynat.fit(trials)
    table, draws = fit.trialwise(), fit.draws("sim1")
    pd.testing.assert_frame_equal(table[["block", "trial"]], trials[["block", "trial"]])
    assert table.p_choice.isna().tolist() == (trials.sequence.str.len() < 4).tolist()
    np.testing.assert_allclose(table.surprise.dropna(), -np.log(fit.pointwise.match))
    for row in (0, 4, 10, 33):  # row 4 is a time-out
        earlier = trials[: row + 1].copy()
        expected = {}
        for moves in plain.PATHS:
            earlier.loc[row, "sequence"] = moves
            expected[moves] = plain.probabilities(earlier, "EVPRM", **draws)[-1].mean()
        assert table.p_das[row] == pytest.approx(expected["LDDL"], abs=0.01)
        assert table.entropy[row] == pytest.approx(stats.entropy(list(expected.values())), abs=0.03)
        assert table.count_das[row] == (trials.sequence[:row] == "LDDL").sum()
    assert table["count"][33] == (trials.sequence[:33] == trials.sequence[33]).sum()


def test_someone_without_a_fit_keeps_their_rows(trials):
    trials.loc[trials.participant == "sim2", ["sequence", "reward"]] = ["", 0]
    with pytest.warns(ConvergenceWarning):
        table = ynat.fit(trials, "EVPM", loo=False).trialwise()
    assert table.groupby("participant").entropy.count().tolist() == [40, 0, 40]
    assert len(table) == len(trials)


def test_the_command_writes_trialwise_and_removes_a_stale_one(trials, tmp_path):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    command = ["fit", tmp_path / "trials.csv", "--out", tmp_path / "out", "--model", "EVPRM,EVM"]
    ynat_command(*command, "--trialwise")
    table = pd.read_csv(tmp_path / "out" / "trialwise.csv")
    assert table.model.value_counts().to_dict() == {"EVPRM": 120, "EVM": 120}
    np.testing.assert_allclose(table.p_das[:120], ynat.fit(trials).trialwise().p_das, rtol=1e-5)
    ynat_command(*command)
    assert not (tmp_path / "out" / "trialwise.csv").exists()


def test_arviz_scores_compares_and_checks_a_fit(trials):
    fits = {name: ynat.fit(trials, name) for name in ("EVPRM", "EVPM")}
    data = {name: fit.to_arviz() for name, fit in fits.items()}
    theirs, ours = az.compare(data, round_to="none"), ynat.compare(fits)
    np.testing.assert_allclose(-2 * theirs.elpd, ours.looic, atol=1)
    assert theirs.index.tolist() == ours.index.tolist()

    evprm, second = data["EVPRM"], trials[trials.participant == "sim2"]
    draw = {name: float(each.sel(chain=1, draw=7, participant="sim2")) for name, each in evprm.posterior.items()}
    log_p = evprm.log_likelihood.sequence
    found = log_p.sel(chain=1, draw=7, choice=log_p.participant == "sim2")
    np.testing.assert_allclose(found, np.log(plain.probabilities(second, "EVPRM", **draw)), rtol=1e-5)
    matched = (evprm.posterior_predictive.sequence == evprm.observed_data.sequence).mean(["chain", "draw"])
    np.testing.assert_allclose(matched, fits["EVPRM"].pointwise.match, atol=0.035)
    assert az.plot_ppc_rootogram(evprm.isel(draw=slice(20), missing_dims="ignore")).get_viz("plot", "sequence").lines


def test_predictions_for_arviz_are_the_same_while_dask_is_active(trials):
    from distributed import Client

    fit = ynat.fit(trials, "EVPM")
    alone, data = fit.to_arviz().load(), fit.to_arviz()
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None), joblib.parallel_config(backend="dask"):
        for group in ("log_likelihood", "posterior_predictive"):
            np.testing.assert_array_equal(data[group].sequence, alone[group].sequence)
