"""Whole builds of studies that look nothing like the paper's."""

import re
import stat

import arviz as az
import numpy as np
import pandas as pd
import pytest
from books import Book

import ynat
from ynat.runtime.cache import cache_dir

pytestmark = pytest.mark.book
IDS = ["007", "NA", "Müller", "=1+1", "<b>x</b>", "$a$ `b` {ref}`c`"]


def renamed(trials, ids):
    return trials.replace({"participant": dict(zip(trials.participant.unique(), ids, strict=False))})


def test_an_evpm_cohort_on_an_odd_design_shows_no_repetition_bias_and_names_nobody(tmp_path):
    design = ynat.generate_design(4, blocks=10, trials=15, das="RDRL", das_sum=20, bonus_value=0)
    trials = ynat.simulate("EVPM", 16, parameters={"beta": np.linspace(3, 9, 16), "r0": 55}, design=design, seed=2)
    trials["arm"] = np.where(trials.participant < "sim09", "<i>low</i>", "$high$")
    trials = trials.assign(participant=trials.participant.str.replace("sim", "Kowalski"))
    trials["email"] = trials.participant + "@clinic.example"
    trials.loc[trials.participant == "Kowalski02", ["sequence", "reward"]] = ["", 0]
    trials = trials[(trials.participant != "Kowalski05") | (trials.block < 4)]
    trials = trials[(trials.participant != "Kowalski06") | (trials.block < 6)]
    (folder := tmp_path / "data").mkdir()
    for participant, own in trials.groupby("participant"):
        own.to_csv(folder / f"{participant}.csv", index=False)
    (folder / "Kowalski01.pdf").write_text("A consent form")
    book = Book(tmp_path, folder, "--quick", "--draws", "--trialwise", "-p", "group", "ARM", "--part", "beyond")

    assert book.verdicts["evprm_best"] == "contradicted"
    assert "holds" not in book.verdicts.filter(regex="^h_|evprm|subgroup|groups|r0|recoverable").tolist()
    assert set(book.verdicts[["bonus_raises_das", "repetition_bias"]]) == {"undecided"}
    assert book.verdicts["not_strategy"] != "holds"
    matched = book.table("trialwise").groupby(["participant", "model"]).p_choice.mean()
    fitted = book.table("fits").set_index(["participant", "model"]).match
    assert len(matched) == 4 * 15
    np.testing.assert_allclose(matched, fitted[matched.index], rtol=1e-5)
    assert book.table("claims").verdict.isna().all()
    assert "should not be read as a repetition bias" in book.said("individuals")
    assert "This needs four people with different reaction times" in book.said("individuals")
    assert "n = 13 of 15" in book.said("behaviour")
    assert re.search("arm is related to .*β", book.said("groups"))
    assert "removed 0 of 8 in $high$ and 1 of 8 in <i>low</i>" in book.said("groups")
    for name in book.pages:
        assert "Simulated data" in book.html(name)
        assert "<i>low" not in book.html(name)

    people, key = book.table("participants").set_index("participant"), book.table("key").set_index("participant").code
    assert people.index[people.excluded].tolist() == ["Kowalski02"]
    assert people.arm["Kowalski01"] == "<i>low</i>"
    assert f"{key['Kowalski02']} completed 0 trials" in book.said("task")
    assert not key.is_monotonic_increasing
    own = ynat.fit(trials[trials.participant == "Kowalski07"], "EVPM").summary.iloc[0]
    assert people.EVPM_looic["Kowalski07"] == pytest.approx(own.looic)
    assert book.table("fits").set_index(["model", "participant"]).looic["EVPM", "Kowalski07"] == pytest.approx(
        own.looic
    )
    draws = az.from_netcdf(book.out / "results" / "draws_EVPM.nc").posterior.beta.sel(participant="Kowalski07")
    assert float(draws.mean()) == pytest.approx(own.beta_mean, abs=0.1 * own.beta_sd)

    assert "Kowalski01.pdf" in book.printed
    for path in [*book.out.rglob("*"), *cache_dir().rglob("*")]:
        if path.is_file() and re.search(b"Kowalski|clinic.example", path.read_bytes()):
            place = path.relative_to(book.out)
            guarded = book.out / ".ynat" if place.parts[0] == ".ynat" else path
            assert place.parts[0] in (".ynat", "results")
            assert not stat.S_IMODE(guarded.stat().st_mode) & 0o077, path


def test_an_evpbm_cohort_with_a_score_an_accepted_doubt_and_its_ids_shown(tmp_path):
    trials = ynat.simulate("EVPBM", 12, parameters={"beta": 4, "b_das": 40}, design=ynat.generate_design(5, 6), seed=3)
    trials = renamed(trials, IDS).assign(rt_ms=1 + trials.true_r0 / 100 + trials.trial / 50, score=trials.true_r0)
    options = ["--accept", "rt", "--show-ids", "-p", "group", "score", "-p", "habit_agents", "7"]
    options += ["-p", "outcome", "evpbm:r0"]
    book = Book(tmp_path, trials, "--quick", "--part", "replication", *options)
    assert book.verdicts["evprm_best"] == "contradicted"
    assert "holds" not in book.verdicts.filter(regex="^h_|evprm|subgroup|groups|r0").tolist()
    assert "EVPBM has the lowest LOOIC" in book.said("index")
    assert "Under EVPBM, score is related to R₀" in book.said("groups")
    assert book.table("findings").without_habit.isna().all()
    assert "teacher" not in book.said("lesson-1")
    assert "habit_agents = 7" in book.notebook("models").cells[1].source
    assert "&lt;b&gt;x&lt;/b&gt;" in book.html("behaviour")
    assert {"007", "NA", "Müller", "'=1+1"} <= set(book.table("participants").participant)
    for name in book.pages:
        assert "read despite a doubt. Some reaction times" in book.html(name)
        assert "<b>x</b>" not in book.html(name)
    assert "Accepted doubt 'rt'" in Book(tmp_path, trials, "--quick", "--part", "replication", *options).printed


def test_one_participant_with_one_block_and_only_the_required_columns(tmp_path):
    trials = ynat.simulate("EVPRM", 1, design=ynat.generate_design(6, blocks=1), seed=4).iloc[:, :8]
    book = Book(tmp_path, trials, "--quick", "--part", "beyond")
    assert set(book.verdicts) == {"undecided"}
    assert "This needs ten or more participants" in book.said("robustness")
    assert "groups" not in book.pages


def test_three_participants_with_their_own_grids_and_other_settings(tmp_path):
    parts = [
        ynat.simulate("EVPRM", 1, design=ynat.generate_design(seed, 6, 8 + seed), seed=seed).assign(participant=seed)
        for seed in range(3)
    ]
    trials = pd.concat(parts).assign(rt_ms=lambda table: 900 + table.trial * table.participant, score=1)
    options = ["-p", "models", "EVPM,EVM", "-p", "priors", "r0=Gamma(2, 0.04)", "-p", "group", "score"]
    book = Book(tmp_path, trials, "--quick", "--part", "replication", *options)
    assert set(book.table("fits").model) == {"EVPM", "EVM"}
    assert set(book.verdicts[["evprm_best", "das_dominant", "h_opposes_beta"]]) == {"undecided"}
    assert "This needs three or more people, who differ in the predictor" in book.said("groups")
    assert "3 different designs" in book.said("task")
    assert "R₀ ~ Gamma(2, 0.04)" in book.said("provenance")


def test_the_simulated_stand_in_gives_no_verdicts(tmp_path):
    book = Book(tmp_path, "simulated", "--quick", "--part", "replication")
    assert set(book.verdicts) == {"undecided"}
    assert book.table("claims").verdict.isna().all()
    assert all("give no verdict on the paper" in book.html(name) for name in book.pages)
