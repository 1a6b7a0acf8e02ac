import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ynat
from ynat.data.own_columns import predictor_named
from ynat.errors import DataWarning


def with_own(trials, tmp_path, values, sep=",", **options):
    """What is read of a column that holds these three texts, in a file with no other decimals."""
    table = trials.drop(columns="rt_ms").assign(own=np.repeat(values, 40))
    table.to_csv(tmp_path / "a.csv", index=False, sep=sep, float_format="%g")
    return ynat.read_trials(tmp_path / "a.csv", **options)


@pytest.mark.filterwarnings("ignore:.*read as thousands")
@pytest.mark.parametrize(
    ("sep", "written", "meant"),
    [
        (";", ["0,812", "0,455", "1,204"], [0.812, 0.455, 1.204]),
        (";", ["0,812", "0,45", "1,2"], [0.812, 0.45, 1.2]),
        (";", ["1,812", "2,455", "1,204"], [1.812, 2.455, 1.204]),
        (";", ["1.812", "2,5", "1.204,5"], [1812, 2.5, 1204.5]),
        (";", ["1.812", "0.5", "NA"], [1.812, 0.5, np.nan]),
        ("\t", ["0,812", "1,204", "−3"], [0.812, 1.204, -3]),
        (",", ["0,812", "1,204", "3"], [0.812, 1.204, 3]),
        (",", ["1.812", "2.455", "1.204"], [1.812, 2.455, 1.204]),
        (",", ["1,812", "2.5", "1e-3"], [1812, 2.5, 0.001]),
        (",", ["patient", "NA", "control"], ["patient", np.nan, "control"]),
        (",", ["none", "SSRI", "#N/A"], ["none", "SSRI", np.nan]),
        (",", ["007", "12", "13"], ["007", "12", "13"]),
        (",", ["12345678901234567891", "5e99999999999", "3"], ["12345678901234567891", "5e99999999999", "3"]),
    ],
)
def test_values_are_read_as_they_were_meant(trials, tmp_path, sep, written, meant):
    found = with_own(trials, tmp_path, written, sep).own[::40]
    pd.testing.assert_series_equal(found, pd.Series(meant, found.index, name="own"), check_dtype=False)


@pytest.mark.parametrize(("sep", "value"), [(";", "1.204"), ("\t", "1,204"), (",", "1,204")])
def test_a_number_that_allows_two_readings_is_refused(trials, tmp_path, sep, value):
    with pytest.raises(ynat.YnatError, match=f"column own: '{value}' could have a decimal mark or a thousands mark"):
        with_own(trials, tmp_path, [value, "7", "8"], sep)


@given(st.lists(st.integers(-(10**7), 10**7), min_size=3, max_size=3), st.integers(0, 4), st.sampled_from([",.", ";,"]))
def test_numbers_survive_either_way_of_saving(design, tmp_path_factory, digits, decimals, marks):
    values, path = np.array(digits) / 10**decimals, tmp_path_factory.mktemp("own") / "a.csv"
    table = design[:3].assign(participant="a", sequence="LDDL", own=values)
    table.to_csv(path, index=False, sep=marks[0], decimal=marks[1])
    np.testing.assert_allclose(ynat.read_trials(path).own, values, rtol=1e-14)


def test_a_workbooks_numbers_are_taken_as_they_are(trials, tmp_path):
    table = trials.assign(participant=np.repeat([1.001, 1.002, 2], 40), own=np.repeat([2.156, 1, 0.5], 40))
    table.to_excel(tmp_path / "a.xlsx", index=False)
    found = ynat.read_trials(tmp_path / "a.xlsx")
    assert found.groupby("participant").own.first().to_dict() == {"1.001": 2.156, "1.002": 1, "2": 0.5}


def test_labels_that_differ_in_case_are_one_group_unless_case_matters(trials, tmp_path):
    with pytest.warns(DataWarning, match="'control' read as 'Control'"):
        assert set(with_own(trials, tmp_path, ["Control", "control", "Control"]).own) == {"Control"}
    assert with_own(trials, tmp_path, ["AA", "Aa", "aa"], accept="case").own.nunique() == 3


def test_a_word_among_scores_does_not_make_them_groups(trials, tmp_path):
    with pytest.warns(DataWarning, match="'refused' among numbers"):
        table = with_own(trials, tmp_path, ["0,8", "refused", "1,25"], ";")
    with pytest.raises(ynat.YnatError, match="'refused' among numbers"):
        predictor_named(table, "OWN")
    assert predictor_named(with_own(trials, tmp_path, ["10", "20", "placebo"]), "Own") == "own"


@pytest.mark.parametrize(
    ("values", "message"), [([*range(7, 14), -999], "-999, far from"), ([f"{k}%" for k in range(8)], "bare numbers")]
)
def test_what_is_neither_a_score_nor_groups_is_refused(values, message):
    with pytest.raises(ynat.YnatError, match=message):
        predictor_named(pd.DataFrame({"participant": list("abcdefgh"), "own": values}), "own")


def test_headings_are_one_column_in_any_case_and_two_if_they_differ(trials, tmp_path):
    table = trials.assign(**{"BIS+": 1.0, "BIS-": 2.0})
    table[:40].assign(Group="a").to_csv(tmp_path / "a.csv", index=False)
    table[40:].assign(group="b").to_csv(tmp_path / "b.csv", index=False)
    assert ynat.read_trials(tmp_path).iloc[[0, -1], -3:].to_numpy().tolist() == [[1, 2, "a"], [1, 2, "b"]]
    pd.testing.assert_frame_equal(ynat.read_trials(table), table)


def test_a_grid_may_be_marked_as_text(trials):
    pd.testing.assert_frame_equal(ynat.read_trials(trials.assign(grid="'" + trials.grid.astype(str))), trials)
