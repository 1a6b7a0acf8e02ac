"""Well-formed data that is wrong is refused, and data that is merely unusual is not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ynat
from ynat import task
from ynat.errors import DataWarning

DESIGN = ynat.generate_design(seed=5, blocks=6)
FROM_DESIGN = ["goal", "bonus", "grid", "default"]


@pytest.fixture(scope="module")
def clean():
    agents = ynat.simulate("EVPRM", 8, parameters={"beta": 5, "r0": 55, "h": 0.3}, design=DESIGN, seed=2)
    people = agents.iloc[:, :10].assign(participant=agents.participant.str.replace("sim", "s"))
    return ynat.read_trials(people.assign(rt_ms=np.random.default_rng(0).integers(600, 4000, len(people))))


def transposed(grid):
    return task.format_grid(task.parse_grid(grid).reshape(5, 5).T)


def changed(table, rows, **columns):
    table = table.astype({"grid": "str"})
    return table.assign(**{name: table[name].mask(table.eval(rows), how(table)) for name, how in columns.items()})


def copied(table):
    return pd.concat([table, table.query("participant == 's2'").assign(participant="again")])


ONE, ALL = "participant == 's3'", "block > 0"
FAULTS = {
    "one person's grids by column": (
        "points",
        "'s3'",
        lambda t: changed(t, ONE, grid=lambda t: t.grid.map(transposed)),
    ),
    "one block's grid by column": (
        "points",
        "'s1'",
        lambda t: changed(t, "block == 2", grid=lambda t: t.grid.map(transposed)),
    ),
    "grids by column, and no points": (
        "reward",
        "'s3'",
        lambda t: changed(t.drop(columns="points"), ONE, grid=lambda t: t.grid.map(transposed)),
    ),
    "goals one trial late": ("reward", "'s3'", lambda t: changed(t, ONE, goal=lambda t: np.roll(t.goal, 1))),
    "goals late, and no points": (
        "reward",
        "'s1'",
        lambda t: changed(t.drop(columns="points"), ALL, goal=lambda t: np.roll(t.goal, 1)),
    ),
    "goals of the wrong sign": ("reward", "'s3'", lambda t: changed(t, ONE, goal=lambda t: -t.goal)),
    "one person never paid": ("reward", "'s3'", lambda t: changed(t, ONE, reward=lambda t: 0)),
    "bonus inverted": ("bonus", "outside bonus blocks", lambda t: t.assign(bonus=1 - t.bonus)),
    "bonus inverted, and no points": ("bonus", "outside", lambda t: t.drop(columns="points").assign(bonus=1 - t.bonus)),
    "a code for a missing reward": ("values", "'-999'", lambda t: changed(t, "index == 7", reward=lambda t: -999)),
    "a code for missing points": ("values", "'9999'", lambda t: changed(t, "index == 7", points=lambda t: 9999)),
    "a running total": ("values", "running total", lambda t: t.assign(reward=t.reward.cumsum())),
    "one person in seconds": ("rt", "'s3'", lambda t: changed(t, ONE, rt_ms=lambda t: t.rt_ms / 1000)),
    "one person in microseconds": ("rt", "'s3'", lambda t: changed(t, ONE, rt_ms=lambda t: t.rt_ms * 1000)),
    "one person in centiseconds": ("rt", "'s3'", lambda t: changed(t, ONE, rt_ms=lambda t: t.rt_ms / 10)),
    "the DAS logged as empty": ("values", "time-out paid", lambda t: t.replace({"sequence": {"LDDL": ""}})),
    "bonus marks paid trials": ("bonus", "only on DAS", lambda t: t.assign(bonus=(t.reward > 100).astype(int))),
    "a copy that lost its outcomes": ("copies", "repeats", lambda t: pd.concat([t, copied(t).iloc[-120:, :8]])),
    "a copy": ("copies", "'s2' repeats 'again'", copied),
    "a copy with no outcomes": ("copies", "'s2' repeats 'again'", lambda t: copied(t).iloc[:, :8]),
    "a copy that stops early": ("copies", "'s2' repeats 'again'", lambda t: copied(t).iloc[:-50]),
    "an ID in capitals halfway": (
        "case",
        "'S3', 's3'",
        lambda t: changed(t, f"{ONE} and block > 3", participant=lambda t: "S3"),
    ),
    "an agent among people": ("mixed", "'sim1'", lambda t: pd.concat([t, ynat.simulate("EVPM", 1, design=DESIGN)])),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_refused_in_a_file_and_in_a_table_until_it_is_accepted(clean, tmp_path, fault):
    doubt, named, damage = FAULTS[fault]
    table = damage(clean)
    table.to_csv(tmp_path / "a.csv", index=False)
    for read in (
        lambda: ynat.read_trials(tmp_path / "a.csv"),
        lambda: ynat.read_trials(table),
        lambda: ynat.fit(table),
    ):
        with pytest.raises(ynat.YnatError, match=f"{named}.*--accept {doubt}"):
            read()
    with pytest.warns(DataWarning) as notes:
        accepted = ynat.read_trials(tmp_path / "a.csv", accept=[doubt, "reward", "bonus"])
    assert len(accepted) == len(table)
    assert any(f"Accepted doubt '{doubt}'" in str(note.message) for note in notes)


def test_only_the_person_at_fault_is_named(clean):
    with pytest.raises(ynat.YnatError, match=r"trials of 's3', the points"):
        ynat.read_trials(FAULTS["one person's grids by column"][2](clean))


def test_a_wrong_grid_is_found_in_someone_who_nearly_always_takes_the_das():
    loyal = ynat.simulate("EVPBM", 1, parameters={"beta": 7, "r0": 60, "b_das": 75}, design=DESIGN, seed=1)
    assert 0.9 < (loyal.sequence == "LDDL").mean() < 0.98
    other = ynat.generate_design(seed=6, blocks=6)
    with pytest.raises(ynat.YnatError, match="--accept points"):
        ynat.read_trials(loyal.assign(grid=other.grid))


def test_a_table_remembers_what_was_accepted_and_says_so_again(clean):
    with pytest.warns(DataWarning):
        table = ynat.read_trials(clean.assign(rt_ms=clean.rt_ms / 1000), accept="rt")
    with pytest.warns(DataWarning, match="Accepted doubt 'rt'"):
        assert ynat.fit(ynat.exclude(table)[0].query("block < 3"), "EVM").summary.converged.all()


UNUSUAL = {
    "no outcomes": lambda t: t.iloc[:, :8],
    "no points": lambda t: t.drop(columns="points"),
    "trials deleted": lambda t: t.sample(frac=0.9, random_state=0),
    "a reward without the bonus": lambda t: t.assign(reward=task.reward(t.points, t.goal)),
    "a late fourth move that paid 0": lambda t: changed(t, "index % 50 == 0", reward=lambda t: 0),
    "outcomes for some people only": lambda t: changed(t, ONE, reward=lambda t: np.nan, rt_ms=lambda t: np.nan),
    "two who only took the DAS": lambda t: t.iloc[:, :8].assign(sequence=t.sequence.mask(t.participant < "s3", "LDDL")),
}


@pytest.mark.parametrize("how", UNUSUAL)
def test_unusual_data_is_welcome(clean, how):
    table = UNUSUAL[how](clean)
    assert len(ynat.read_trials(table)) == len(table)


@given(st.integers(0, 10**6), st.sampled_from(list(ynat.MODELS)), st.sampled_from([0, 5, 12.5]), st.booleans())
def test_honest_data_raises_no_doubt(seed, model, bonus, has_points):
    design = DESIGN.assign(bonus_value=bonus)
    agents = ynat.simulate(model, 40, parameters={"beta": 1 + seed % 30}, design=design, seed=seed)
    assert len(ynat.read_trials(agents if has_points else agents.drop(columns="points"))) == len(agents)


def test_a_single_slip_is_noted_and_read(clean):
    with pytest.warns(DataWarning, match="row 8: the outcome does not fit"):
        ynat.read_trials(changed(clean, "index == 7", points=lambda t: t.points + 40))


@pytest.mark.parametrize("outcomes", [["points", "reward"], []])
def test_one_shift_holds_for_everyone_in_every_file(clean, tmp_path, outcomes):
    late = clean[(clean.participant != "s3") | (clean.block > 1)].reset_index(drop=True)
    late = late.drop(columns=[name for name in ("points", "reward") if name not in outcomes])
    for person, own in late.drop(columns=FROM_DESIGN).groupby("participant"):
        own.assign(block=own.block - 1).to_csv(tmp_path / f"{person}.csv", index=False)
    with pytest.warns(DataWarning, match="counts blocks from 0 and the design from 1"):
        pd.testing.assert_frame_equal(ynat.read_trials(tmp_path, DESIGN), late)


@pytest.mark.parametrize(
    "renumber",
    [
        lambda t: t[t.block < 5].assign(block=t.block - 1).iloc[:, :4],  # block 0 could be practice
        lambda t: t.assign(block=t.block - (t.participant == "s3")),  # only one person counts from 0
        lambda t: pd.concat([t[t.block == 1].assign(block=0), t]),  # practice, and then every block
    ],
)
def test_numbering_that_allows_two_readings_is_refused(clean, renumber):
    with pytest.raises(ynat.YnatError, match="ambiguous which is which"):
        ynat.read_trials(renumber(clean.drop(columns=FROM_DESIGN)), DESIGN)


def test_trials_renumbered_after_deleting_time_outs_are_refused(clean):
    bare = clean.drop(columns=FROM_DESIGN).drop(index=[3, 250])
    assert len(ynat.read_trials(bare, DESIGN)) == len(bare)
    with pytest.raises(ynat.YnatError, match="--accept reward"):
        ynat.read_trials(bare.assign(trial=bare.groupby(["participant", "block"]).cumcount() + 1), DESIGN)
