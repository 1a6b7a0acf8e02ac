"""Participant files as Excel, Qualtrics and BIDS save them."""

import pandas as pd
import pytest

import ynat
from ynat.errors import DataWarning, YnatError

QUALTRICS = """\
StartDate,Status,IPAddress,Finished,ResponseId,DistributionChannel,SESSION_ID,Q1,age,group
Start Date,Response Type,IP Address,Finished,Response ID,Distribution Channel,SESSION_ID,Participant ID,\
"Your age, in years",Group
"{""ImportId"":""startDate""}",{},{},{},{},{},{},{},{},{}
2027-01-01,Survey Preview,,True,R_0,preview,x,sub-01,99,test
2027-01-02,IP Address,192.0.2.1,False,R_1,anonymous,5f1,sub-01,,
2027-01-02,IP Address,192.0.2.1,True,R_2,anonymous,5f2,SUB-01 ,31.5,patient
2027-01-02,IP Address,192.0.2.2,True,R_3,anonymous,5f3,sub-02,44,control
2027-01-02,IP Address,192.0.2.3,True,R_4,anonymous,5f4,sub-10,,control
"""
FILES = {
    "qualtrics.csv": QUALTRICS,
    "participants.tsv": "participant_id\tage\tgroup\n"
    "sub-10\tn/a\tcontrol\nsub-01\t31.5\tpatient\nsub-02\t44\tcontrol\n",
    "german.csv": "Fragebögen\n\nNr;VP;age;group\n10;1;31,5;patient\n2;2;44;control\n1;10;;control\n;;;\n",
    "unheaded.csv": "Name,age,group\nsub-01,31.5,patient\nsub-02,44,control\nsub-10,NA,control\n",
}
PEOPLE = pd.DataFrame({"ID": [1, 2, 10], "age": [31.5, 44, None], "group": ["patient", "control", "control"]})


@pytest.fixture
def study(trials):
    return trials.replace({"participant": {"sim1": "sub-01", "sim2": "sub-02", "sim3": "sub-10"}})


@pytest.mark.parametrize("name", [*FILES, "excel.xlsx", "a DataFrame"])
def test_every_kind_of_file_gives_the_same_table(study, name, tmp_path):
    study.to_csv(tmp_path / "trials.csv", index=False)
    if name in FILES:
        (tmp_path / name).write_text(FILES[name], "utf-8")
    elif name.endswith("xlsx"):
        PEOPLE.to_excel(tmp_path / name, index=False, startrow=2)
    found = ynat.read_trials(tmp_path, covariates=PEOPLE.set_index("ID") if " " in name else tmp_path / name)
    expected = study.assign(age=PEOPLE.age.repeat(40).to_numpy(), group=PEOPLE.group.repeat(40).to_numpy())
    pd.testing.assert_frame_equal(found.drop(columns=["Nr", "SESSION_ID"], errors="ignore"), expected)


def test_ids_on_one_side_only_are_named(study):
    with pytest.warns(DataWarning) as said:
        found = ynat.read_trials(study, covariates=PEOPLE.assign(ID=[1, 2, 11]))
    assert "no row for 'sub-10'" in str(said[0].message)
    assert "no trials for '11'" in str(said[1].message)
    assert found.group[80:].isna().all()


def test_a_row_for_each_session_is_joined_by_both(study):
    scores = pd.DataFrame(
        {"participant_id": [1, 1, 2, 2, 10, 10], "session_id": ["ses-2", "ses-1"] * 3, "mood": range(6)}
    )
    found = ynat.read_trials(study.assign(session=(study.block + 1) // 2), covariates=scores)
    assert found.mood[::20].tolist() == [1, 0, 3, 2, 5, 4]


def test_a_forms_row_numbers_are_not_taken_for_ids(study):
    form = (
        PEOPLE.assign(ID=[10, 2, 1])
        .rename(columns={"group": "self"})
        .assign(**{"Your code": ["sub-01", "sub-02", "sub-10"]})
    )
    assert ynat.read_trials(study, covariates=form).age[0] == 31.5
    with pytest.raises(YnatError, match="'ID', 'code' could each hold the IDs"):
        ynat.read_trials(study, covariates=form.drop(columns="Your code").assign(code=[1, 2, 10]))


def test_an_id_that_could_be_two_people_is_given_to_neither(trials):
    alike = trials.replace({"participant": {"sim1": "07", "sim2": "007", "sim3": "8"}})
    with pytest.warns(DataWarning, match="no row for '07', '007'|no trials for '7'"):
        found = ynat.read_trials(alike, covariates=pd.DataFrame({"id": [7, 8], "age": [20, 30]}))
    assert found.groupby("participant").age.count().to_dict() == {"007": 0, "07": 0, "8": 40}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (PEOPLE.assign(ID=[1, 1, 2]), "rows 1, 2, column ID: 'sub-01' has several rows"),
        (PEOPLE.rename(columns={"ID": "row"}), "no column holds the participants' IDs"),
        (PEOPLE.assign(site=["a", "a", "b"]), "column site: it differs from the trials' own column for 'sub-10'"),
        ("nowhere.xlsx", "The covariates file nowhere.xlsx does not exist"),
    ],
)
def test_what_is_ambiguous_is_refused(study, table, message):
    with pytest.raises(YnatError, match=message):
        ynat.read_trials(study.assign(site="A"), covariates=table)
