import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ynat
from ynat import task
from ynat.choices import Schedule
from ynat.data import paper


def test_sequences_are_the_36_legal_ones_in_the_authors_order():
    assert dict(zip(task.SEQUENCES, task.FIELDS.tolist(), strict=True)) == plain.PATHS
    assert len(task.SEQUENCES) == 36
    assert task.INDEX["LDDL"] == 4


def test_expected_rewards_equal_the_authors(real):
    theirs = np.loadtxt(paper.fetch(paper.REWARDS), delimiter=",")
    np.testing.assert_array_equal(Schedule.of(ynat.read_design("paper")).features()["reward"], theirs)


def test_noise_and_bonus_have_the_stated_moments():
    rng = np.random.default_rng(0)
    assert task.point_noise((200_000,), rng).var() == pytest.approx(4 * (1.3**2 + 1 / 12), rel=0.02)
    paid = task.bonus_paid(np.full(200_000, 5.0), rng)
    assert set(paid) == {0, 20}
    assert paid.mean() == pytest.approx(5, rel=0.02)


@given(st.integers(0, 10**6), st.sampled_from(task.SEQUENCES), st.sampled_from([0, 0, -40, 30]))
def test_generated_designs_obey_the_papers_rules(seed, das, das_sum):
    design = ynat.generate_design(seed, das=das, das_sum=das_sum)
    schedule = Schedule.of(design)
    seen = schedule.features()
    rewards, distance = task.reward(seen["points"], seen["goal"]), np.abs(schedule.goal - das_sum).reshape(16, 20)
    assert (seen["points"][seen["is_das"]] == das_sum).all()
    assert set(np.delete(schedule.grids, 12, axis=1).ravel()) <= set(task.CIRCLE_VALUES)
    assert (distance <= 5).mean() == 0.4375
    assert (distance[:, :2] <= 5).all()
    assert (distance.max(axis=1).min(), distance.max()) == (12, 24)
    assert ((rewards.max(axis=1) > rewards[seen["is_das"]]) == (distance.ravel() > 5)).all()
    assert rewards.mean() == pytest.approx(50, abs=2)
    assert (rewards == 0).mean() == pytest.approx(0.2, abs=0.03)
    trajectory = np.unique(distance, axis=0, return_inverse=True)[1]
    assert (np.sort(trajectory.reshape(4, 4)) == np.arange(4)).all()
    assert np.diff(trajectory).all()
    assert np.bincount(trajectory, design.bonus[::20]).tolist() == [2, 2, 2, 2]


def test_a_design_depends_on_its_seed_alone():
    assert ynat.generate_design(5).equals(ynat.generate_design(5))
    assert not ynat.generate_design(5).equals(ynat.generate_design(6))


@pytest.mark.parametrize("options", [{"das": "DDDD"}, {"blocks": 0}, {"das_sum": 5}, {"trials": 10**9}])
def test_impossible_designs_are_refused(options):
    with pytest.raises(ynat.YnatError):
        ynat.generate_design(**options)
