"""The forced-repetition experiment: its design, its test, the power analysis, and the whole loop."""

from itertools import permutations

import numpy as np
import pandas as pd
import pingouin as pg
import pytest
from books import Book
from player import Player
from running import ynat_command
from sites import exported

import ynat
from ynat import task
from ynat.analysis.agents import agents_like, learning_from_pay
from ynat.analysis.forced import Exposure, direction, dropout, randomisation_test
from ynat.analysis.tastes import with_tastes
from ynat.errors import YnatError

PEOPLE = pd.DataFrame({"beta": [2.0, 4, 6], "r0": [50.0, 60, 70], "h": 0.3})


@pytest.fixture(scope="module")
def causal():
    return ynat.assign(ynat.generate_design(1, blocks=4), forced=30, own_order=True, seed=2)


def test_each_version_forces_another_path_and_has_the_same_blocks_in_its_own_order(causal):
    forced, free = causal[causal.forced.notna()], causal[causal.forced.isna()]
    assert sorted(forced.groupby("participant").forced.first()) == sorted(set(task.SEQUENCES) - {"LDDL"})
    assert forced[forced.participant == "v01"].block.value_counts().to_dict() == {1: 20, 2: 10}
    orders = free.groupby("participant").grid.agg(lambda grids: tuple(grids.unique()))
    assert orders.nunique() > 15
    assert orders.map(frozenset).nunique() == 1
    agents = ynat.simulate("EVPM", 37, design=ynat.read_design(causal))
    assert agents.groupby("participant").version.first().tolist()[-3:] == ["v35", "v01", "v02"]
    bare = agents.drop(columns=["goal", "bonus", "grid", "default", "forced"])
    pd.testing.assert_frame_equal(ynat.read_trials(bare, causal), ynat.read_trials(agents))
    drilled = agents[agents.forced.notna()]
    assert (drilled.sequence == drilled.forced).all()
    assert set(drilled.reward) == {task.FORCED_REWARD}


def test_the_p_value_is_that_of_all_deals_worked_through_one_by_one(causal):
    agents = agents_like(pd.concat([PEOPLE] * 2).assign(h=0.05), ynat.MODELS["EVPRM"], causal, 0)
    paths = agents.groupby("participant").forced.first().tolist()
    shares = [[(own.sequence[30:] == path).mean() for path in paths] for _, own in agents.groupby("participant")]
    excess = shares - np.mean(shares, axis=0) - np.mean(shares, axis=1, keepdims=True) + np.mean(shares)
    t = np.array([(each := excess[range(6), deal]).mean() / each.std() for deal in permutations(range(6))])
    found = ynat.forced_effect(agents.drop(columns="version").assign(forced=agents.forced.notna().astype(int)))
    assert list(found.index) == ["effect", "low", "high", "p", "n"]
    assert found.p == pytest.approx(2 * min(np.mean(t >= t[0]), np.mean(t <= t[0])), abs=0.015)
    assert found.effect == pytest.approx(np.trace(shares) / 6 - (np.sum(shares) - np.trace(shares)) / 30)
    assert (found.low > 0) == (direction(found) == 1)


@pytest.mark.parametrize("kind", ["Fixed taste", "Drifting taste"])
def test_it_keeps_its_level_under_tastes(causal, kind):
    rng, model = np.random.default_rng(0), with_tastes(110)[kind]
    likings = {name: rng.normal(0, 1.5, (6000, 36)) for name in ("taste", "drift") if name in model.priors}
    values = dict.fromkeys(model.priors, 0) | {"precision": 4, "novelty": -1} | likings
    pool = Exposure.of(ynat.simulate(model, parameters=values, design=causal, seed=1))
    p = [randomisation_test(pool.of_people(each), rng, 199, False).p for each in np.arange(6000).reshape(-1, 15)]
    assert np.mean(np.array(p) <= 0.05) == pytest.approx(0.05, abs=0.025)


def test_it_finds_a_habit_and_its_interval_covers(causal):
    pool = Exposure.of(agents_like(pd.concat([PEOPLE] * 1000), ynat.MODELS["EVPRM"], causal, 1))
    rng, truth = np.random.default_rng(0), pool.excess.mean() * 35 / 34
    found = pd.DataFrame(randomisation_test(pool.of_people(each), rng, 999) for each in np.arange(3000).reshape(-1, 30))
    assert (found.p < 0.05).mean() > 0.95
    assert found.effect.mean() == pytest.approx(truth, rel=0.03)
    assert ((found.low < truth) & (truth < found.high)).mean() > 0.88


def test_learning_from_reward_would_pass_for_a_habit_only_if_the_forced_path_paid_well(causal, monkeypatch):
    def effect():
        return direction(ynat.forced_effect(agents_like(pd.concat([PEOPLE] * 20), learning_from_pay(0.1), causal, 0)))

    assert effect() == -1
    monkeypatch.setattr(task, "FORCED_REWARD", 80)
    assert effect() == 1


def test_those_who_quit_are_counted_and_too_few_are_refused(causal):
    agents = ynat.simulate("EVPM", 4, design=causal)
    left = agents[
        agents.groupby("participant").cumcount() < agents.participant.map({"sim1": 5, "sim2": 50}).fillna(110)
    ]
    assert dropout(left).sum().to_dict() == {"began": 4, "chose": 3, "finished": 2}
    assert ynat.forced_effect(left).n == 3
    with pytest.raises(YnatError, match="There are 2"):
        ynat.forced_effect(left[left.participant != "sim4"])
    with pytest.raises(YnatError, match="no column forced"):
        ynat.forced_effect(agents[agents.block > 2])


@pytest.mark.parametrize("kind", ["one-sample", "two-samples", "paired"])
def test_sample_sizes_are_those_of_the_t_test_on_normal_pools(kind):
    first, second = (np.random.default_rng(seed).normal(size=20_000) for seed in (0, 1))
    first, second = ((each - each.mean()) / each.std() for each in (first, second))
    pools = {
        "one-sample": [first + 0.4],
        "two-samples": [first + 0.4, second],
        "paired": [second + first + 0.4, second],
    }
    found = ynat.sample_size(*pools[kind], paired=kind == "paired")
    exact = pg.power_ttest(0.4, power=0.8, contrast=kind)
    assert found.n == pytest.approx(exact, rel=0.05)
    assert found.low < exact < found.high


def test_a_small_pool_gives_a_wide_interval_and_no_effect_an_infinite_size():
    rng = np.random.default_rng(0)
    found = pd.DataFrame(ynat.sample_size(rng.normal(0.5, 1, 100), seed=seed) for seed in range(12))
    assert ((found.low <= 34) & (found.high >= 34)).sum() >= 10
    assert (found.high / found.low).min() > 1.5
    assert ynat.sample_size(np.linspace(-1, 1, 999)).n == np.inf


@pytest.mark.book
def test_from_the_design_through_the_browser_to_the_book(browser, tmp_path):
    """Eight players share one site. Each takes their forced path again on half of the free trials."""
    ynat_command("design", "--forced", 3, "--blocks", 4, "--trials", 3, "--own-order", "--out", tmp_path / "made.csv")
    design, rng = ynat.read_design(tmp_path / "made.csv"), np.random.default_rng(0)
    site, paths = exported(design, tmp_path), design.groupby("participant").forced.first()
    (tmp_path / "data").mkdir()
    for number in range(1, 9):
        with browser.new_context() as context:
            player, path = (
                Player(context, f"{(site / 'index.html').as_uri()}?id=s{number}&version={number}"),
                paths.iloc[number - 1],
            )
            player.skip_warm_up()
            player.read("follow the numbers")
            player.wait(1200)
            player.press("L" if path[0] != "L" else "R")
            assert "Please follow the numbers" in player.text
            player.look("forced")
            player.press(path)
            player.wait(4000)
            player.trial(path)
            player.trial(path)
            choices = rng.permutation([path] * 6 + ["LDDL"] * 6).reshape(4, 3)
            for block, moves in enumerate(choices, 2):
                player.block(block, moves, last_feedback=0 if block == 5 else 4000)
            player.download(lambda player=player: player.wait(4000), tmp_path / "data")

    options = ["--quick", "--part", "planning", "-p", "planned_design", tmp_path / "made.csv"]
    options += ["-p", "agents_per_group", 24]  # that chapter makes its own data, so the paper's book shares it
    book = Book(tmp_path, tmp_path / "data", *options, "-p", "models", "EVPRM,EVPM")
    assert book.verdicts["repetition_bias"] == "holds"
    assert book.table("fits").trials.tolist() == [12] * 16
    people = book.table("participants")
    assert set(zip(people.participant, people.version, strict=True)) == {(f"s{k}", f"v0{k}") for k in range(1, 9)}
    assert book.table("tables/forced-effect").effect[0] == pytest.approx(0.5)
    for page in ("causal", "index"):
        assert "raised its share of the later free choices by 50.0 percentage points" in book.said(page)
    assert "Of 8 who began, 8 went on to choose and 8 finished" in book.said("causal")
    assert "On 3 trials they must follow" in (book.out / "results" / "preregistration.md").read_text("utf-8")
