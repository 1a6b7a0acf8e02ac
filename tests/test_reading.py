import csv
import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ynat
from ynat.data import formats, paper, read, sheet
from ynat.data.table import MOVE_TIMES
from ynat.errors import DataWarning
from ynat.runtime.files import escape, unescape, write_table

IDS = ["007", "7", "NA", "Müller", "=1+1", "<b>x</b>"]


def same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=False, rtol=1e-12)


def german(table):
    return table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")


SAVED_AS = {
    "tabs in UTF-16": lambda table: table.to_csv(index=False, sep="\t").encode("utf-16"),
    "German with a BOM": lambda table: german(table).encode("utf-8-sig"),
    "German in cp1252": lambda table: ("sep=;\r\n" + german(table)).encode("cp1252"),
    "a true minus sign": lambda table: table.to_csv(index=False).replace("-", "−").encode(),
    "capitals": lambda table: table.rename(columns=str.upper).to_csv(index=False).encode(),
    "a title and empty rows": lambda table: (
        f"My study, 2026\n\n{table.to_csv(index=False, lineterminator=chr(10) * 2)},,,\n".encode()
    ),
    "shuffled": lambda table: table.sample(frac=1, random_state=0).to_csv(index=False).encode(),
    "floats": lambda table: table.astype(dict.fromkeys(table.select_dtypes(int), float)).to_csv(index=False).encode(),
    "stray spaces": lambda table: table.to_csv(index=False, sep=";").replace(";", " ; ").encode(),
    "quoted, with NA": lambda table: table.to_csv(index=False, quoting=csv.QUOTE_ALL, na_rep="NA").encode(),
    "old Mac lines": lambda table: table.to_csv(index=False, lineterminator="\r").encode(),
    "two files joined": lambda table: (table[:50].to_csv(index=False) + table[50:].to_csv(index=False)).encode(),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_our_format_however_it_is_saved(trials, tmp_path, how):
    trials = ynat.read_trials(trials.replace({"participant": {"sim1": "Müller", "sim2": "007", "sim3": "NA"}}))
    (tmp_path / "a.csv").write_bytes(SAVED_AS[how](trials))
    same(ynat.read_trials(tmp_path / "a.csv"), trials)


@pytest.mark.parametrize("how", SAVED_AS)
def test_the_authors_table_however_it_is_saved(real, tmp_path, how):
    cleaned = pd.read_csv(paper.fetch(paper.TRIALS), nrows=640)
    (tmp_path / "cleaned.csv").write_bytes(SAVED_AS[how](cleaned))
    same(ynat.read_trials(tmp_path / "cleaned.csv"), real[:640])


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_raw_export_however_it_is_saved(shared, tmp_path, how):
    export = shared / "data" / "labjs_exports" / "1634746180.csv"
    (tmp_path / export.name).write_bytes(SAVED_AS[how](pd.read_csv(export)))
    same(ynat.read_trials(tmp_path / export.name), ynat.read_trials(export))


def test_a_folder_of_mixed_files(trials, tmp_path):
    trials[:40].to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    write_table(trials[40:80], tmp_path / "b.tsv")
    trials[80:].assign(sequence=trials.sequence.str.lower()).to_csv(tmp_path / "c.CSV", index=False)
    (tmp_path / "~$a.xlsx").write_text("Excel's lock file")
    same(ynat.read_trials(tmp_path), trials)


def test_workers_read_a_large_folder_alike(trials, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "WORTH_PROCESSES", 0)
    monkeypatch.setenv("YNAT_WORKERS", "2")
    for participant, own in trials.groupby("participant"):
        write_table(own, tmp_path / f"{participant}.csv")
    same(ynat.read_trials(tmp_path), trials)
    for name in ("a.csv", "z.csv"):
        (tmp_path / name).write_text("")
    assert "2 problems" in problems(tmp_path)


def test_other_column_names_and_a_separate_design(trials, design, tmp_path):
    write_table(design, tmp_path / "design.csv")
    bare = trials.drop(columns=["goal", "bonus", "grid", "default"]).assign(trial=trials.trial - 1)
    write_table(bare.rename(columns={"participant": "VP Code", "sequence": "moves"}), tmp_path / "data.csv")
    with pytest.warns(DataWarning, match="counts trials from 0"):
        found = ynat.read_trials(tmp_path, tmp_path / "design.csv", {"participant": "vp code", "sequence": "Moves"})
    same(found, trials)


def test_ids_stay_text_through_writing_and_reading(design, tmp_path):
    table = ynat.simulate("EVM", 6, design=design)
    table["participant"] = table.participant.map(dict(zip(table.participant.unique(), IDS, strict=True)))
    write_table(table, tmp_path / "a.csv")
    assert "\n'=1+1," in (tmp_path / "a.csv").read_text(encoding="utf-8")
    assert set(ynat.read_trials(tmp_path / "a.csv").participant) == set(IDS)


@given(st.text("'=+-@1a( "))
def test_escaping_is_reversible(text):
    assert unescape(escape(text)) == text
    assert not escape(text).startswith(("=", "+", "@", "-a", "-("))


def test_raw_exports_equal_the_cleaned_data(shared, real):
    exports = ynat.read_trials(shared / "data" / "labjs_exports")
    who = pd.read_csv(shared / "reference" / "labjs_export_participants.csv", dtype=str)
    for file, participant in who[who.participant != "excluded"].to_numpy():
        ours = exports[exports.participant == file.removesuffix(".csv")][real.columns[1:]]
        theirs = real[real.participant == participant].drop(columns="participant")
        same(ours.reset_index(drop=True), theirs.reset_index(drop=True))
    assert (ynat.exclude(exports)[1].participant + ".csv").tolist() == who.file[who.participant == "excluded"].tolist()
    assert list(exports) == [*real.columns[:8], "points", "reward", "rt_ms", *MOVE_TIMES, "illegal_moves"]
    done = exports[exports.sequence.str.len() == 4]
    assert (exports[list(MOVE_TIMES)].count(axis=1) == exports.sequence.str.len()).all()
    assert done.move4_ms.tolist() == pytest.approx(done.rt_ms.tolist())


@pytest.mark.parametrize(("column", "message"), [("grid", "other grids"), ("goal", "other goals")])
def test_an_export_from_another_design_is_refused(shared, column, message):
    design = ynat.read_design("paper")
    design.loc[:19, column] = design[column][20:40].to_numpy()
    with pytest.raises(ynat.YnatError, match=f"1634746180.csv, rows .*{message}"):
        ynat.read_trials(shared / "data" / "labjs_exports" / "1634746180.csv", design)


def problems(path):
    with pytest.raises(ynat.YnatError) as error:
        ynat.read_trials(path)
    return str(error.value)


def test_all_problems_are_reported_at_once_with_file_row_and_column(trials, tmp_path):
    bad = trials.astype(object)
    bad.loc[0, "sequence"], bad.loc[1, "sequence"], bad.loc[2, "sequence"] = "DDDD", "DDD", "LX"
    bad.loc[3, "grid"], bad.loc[5, "grid"], bad.loc[7, "trial"] = "1 2 3", bad.grid[39], 7
    bad.loc[8, "goal"], bad.loc[9, "participant"] = "far", ""
    bad.to_csv(tmp_path / "bad.csv", index=False)
    trials[80:].assign(rt_ms=500).to_csv(tmp_path / "copy.csv", index=False)
    trials.drop(columns="goal").assign(participant="x")[:5].to_csv(tmp_path / "short.csv", index=False)
    (tmp_path / "empty.csv").write_text("")
    message = problems(tmp_path)
    for expected in (
        "bad.csv, row 2, column sequence: 'DDDD' is an illegal sequence",
        "bad.csv, row 3, column sequence: 'DDD' is an illegal sequence",
        "bad.csv, row 4, column sequence: 'LX' is an illegal sequence",
        "bad.csv, row 5, column grid: '1 2 3' is not a grid",
        "bad.csv, row 7, column grid: participant 'sim1', the grid changes within block 1",
        "bad.csv, rows 8, 9, column trial: participant 'sim1', block 1, trial 7 is duplicated",
        "bad.csv, row 10, column goal: 'far' is not a whole number",
        "bad.csv, row 11, column participant: an empty cell",
        "duplicated participant 'sim3', also in copy.csv",
        "short.csv, row 1: missing column goal. Found: participant, block, trial, bonus",
        "empty.csv: the file is empty",
    ):
        assert expected in message


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda text: text[: text.index("LDDL,") + 7], "cut short"),
        (lambda text: text.replace("sim2,1,1,", '"sim2,1,1,'), "never closed"),
        (lambda text: text.replace("900.25", "900,25"), "more cells in row 2"),
        (lambda text: re.sub(r"\.(25|0)", "", text).replace(",1005\n", ',"1,005"\n'), "thousands mark"),
        (lambda text: text.replace("points", "Goal"), "two columns named"),
        (lambda text: text.splitlines()[0], "empty below its header"),
    ],
)
def test_ambiguous_files_name_their_cause(trials, tmp_path, damage, expected):
    (tmp_path / "a.csv").write_text(damage(trials.to_csv(index=False)))
    assert expected in problems(tmp_path / "a.csv")


@pytest.mark.filterwarnings("ignore::ynat.errors.DataWarning")
@given(st.binary(max_size=200), st.integers(0, 1500))
def test_damaged_files_give_a_table_or_a_message(design, tmp_path_factory, noise, place):
    text = io.StringIO()
    ynat.simulate("EVM", 1, design=design).to_csv(text, index=False)
    path, content = tmp_path_factory.mktemp("damaged") / "a.csv", text.getvalue().encode()
    path.write_bytes(content[:place] + noise + content[place:])
    try:
        assert len(ynat.read_trials(path)) == 40
    except ynat.YnatError as error:
        assert "a.csv" in str(error)


def test_wrong_paths_and_oversized_input_are_refused(trials, tmp_path, monkeypatch):
    assert "does not exist" in problems(tmp_path / "nothing.csv")
    assert "no data files" in problems(tmp_path)
    write_table(trials, tmp_path / "a.csv")
    monkeypatch.setattr(formats, "MAX_TRIALS", 100)
    assert "limit of 100 trials" in problems(tmp_path)
    monkeypatch.setattr(sheet, "MAX_TRIALS", 10)
    assert "limit of 10 rows" in problems(tmp_path)


def test_exclusion_counts_completed_trials_only(design):
    moves = {
        "at the limit": ["LDDL"] * 18 + ["RRDD"] * 2 + [""] * 20,
        "over it": ["LDDL"] * 19 + ["RRDD"] * 2 + [""] * 19,
        "too few": ["LDDL", "RRDD"] * 4 + ["L"] * 32,
        "asleep": [""] * 40,
    }
    table = pd.concat(design.assign(participant=name, sequence=each) for name, each in moves.items())
    kept, excluded = ynat.exclude(table)
    assert set(kept.participant) == {"at the limit"}
    assert excluded.reason.str.split().str[:2].str.join(" ").tolist() == ["used LDDL", "completed 8", "completed 0"]
    assert ynat.exclude(table, max_share=1, min_trials=8)[1].participant.tolist() == ["asleep"]


def test_files_of_the_first_release_open_whole(shared):
    folder = shared / "data" / "released"
    for name in ("experiment.csv", "jatos_plain_text.txt", "playable_block.csv", "simulated.csv"):
        stored = pd.read_csv(folder / name, dtype=str, keep_default_na=False).query("block != 'block'")
        found = ynat.read_trials(folder / name)
        assert found.sequence.tolist() == stored.sequence.tolist()
        assert set(stored) <= set(found)
        assert ynat.is_simulated(found) == (name == "simulated.csv")
    assert ynat.read_design(folder / "design.csv").goal.tolist() == pd.read_csv(folder / "design.csv").goal.tolist()


def test_agents_are_marked_and_people_are_not(trials, design, tmp_path):
    mine = ynat.Model("Mine", {"sight": ynat.Gamma(3, 1)}, [lambda reward, sight: sight * reward / 100])
    for agents in (ynat.simulate(mine, 2, design=design), ynat.simulate(ynat.Model("Uniform", {}, []), 2)):
        write_table(agents.assign(participant="p" + agents.participant), tmp_path / "a.csv")
        assert ynat.is_simulated(ynat.read_trials(tmp_path / "a.csv"))
    people = trials.assign(participant="p" + trials.participant)
    assert not ynat.is_simulated(ynat.read_trials(people.assign(true_goal=people.goal)))
    # As the first release wrote them, for a model of the paper's and for a user's.
    assert ynat.is_simulated(ynat.read_trials(people.assign(true_beta=3.0)))
    assert ynat.is_simulated(ynat.read_trials(trials.assign(true_sight=3.0)))
