"""Nobody and nothing is dropped silently, and nothing is read twice."""

import shutil
import zipfile

import pandas as pd
import pytest
from running import ynat_command

import ynat
from ynat.errors import DataWarning
from ynat.runtime.publish import Destination


def notes_on(source, expected):
    with pytest.warns(DataWarning) as notes:
        pd.testing.assert_frame_equal(ynat.read_trials(source), expected)
    return "\n".join(str(note.message) for note in notes)


def test_subfolders_gzip_archives_and_second_sheets_are_read(trials, tmp_path):
    (tmp_path / "sub-01" / "beh").mkdir(parents=True)
    trials[:20].to_csv(tmp_path / "sub-01" / "beh" / "a.csv", index=False)
    trials[20:40].to_csv(tmp_path / "b.CSV.gz", index=False)
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("inside/c.tsv", trials[40:60].to_csv(index=False, sep="\t"))
    with pd.ExcelWriter(tmp_path / "d.xlsx") as workbook:
        trials[60:80].to_excel(workbook, sheet_name="one", index=False)
        trials[80:].to_excel(workbook, sheet_name="two", index=False)
    (tmp_path / "sub-01" / "loop").symlink_to(tmp_path)
    pd.testing.assert_frame_equal(ynat.read_trials(tmp_path), trials)


def test_everything_that_is_skipped_is_named(trials, design, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as workbook:
        pd.DataFrame({"name": ["participant", "sequence"], "is": ["an ID", "such as LDDL"]}).to_excel(
            workbook, sheet_name="codebook"
        )
        trials.to_excel(workbook, sheet_name="trials", index=False)
    (tmp_path / ".old").mkdir()
    design.to_csv(tmp_path / "design.csv", index=False)
    (tmp_path / "participants.tsv").write_text("participant_id\tage\nsim1\t30\n")
    (tmp_path / "README.txt").write_text("Collected in May, mostly.\nOne row a trial, always, here.\n")
    (tmp_path / "s04.sav").write_bytes(b"\0")
    notes = notes_on(tmp_path, trials)
    for name in ("a.xlsx, sheet codebook", ".old/", "design.csv", "participants.tsv", "README.txt", "s04.sav"):
        assert name in notes


@pytest.mark.parametrize("options", [{"header": False}, {"header": list("abcdefghijk")}])
def test_trials_under_other_headings_are_refused_and_not_skipped(trials, tmp_path, options):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as workbook:
        trials[:40].to_excel(workbook, sheet_name="one", index=False)
        trials[40:].to_excel(workbook, sheet_name="two", index=False, **options)
    with pytest.raises(ynat.YnatError, match=r"a\.xlsx, sheet two"):
        ynat.read_trials(tmp_path)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_archive_that_uses_a_name_twice_is_refused(trials, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for _, own in trials.groupby("participant"):
            archive.writestr("data.csv", own.to_csv(index=False))
    with pytest.raises(ynat.YnatError, match="several files under one name"):
        ynat.read_trials(tmp_path)


def test_a_truncated_gzip_file_is_refused(trials, tmp_path):
    trials.to_csv(path := tmp_path / "a.csv.gz", index=False)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ynat.YnatError, match=r"a\.csv\.gz: the file can't be read"):
        ynat.read_trials(tmp_path)


def test_our_own_output_is_not_read_back(trials, tmp_path):
    trials.to_csv(tmp_path / "a.csv", index=False)
    for _ in range(2):
        ynat_command("fit", tmp_path, "--out", tmp_path, "--model", "EVM")
    Destination(tmp_path / "book", ("*",)).publish({"results/trials.csv": tmp_path / "a.csv"})
    assert "own output: ./, book/" in notes_on(tmp_path, trials)


def test_identical_copies_are_read_once(trials, tmp_path):
    trials.to_csv(tmp_path / "all.csv", index=False)
    shutil.copy(tmp_path / "all.csv", tmp_path / "all (1).csv")
    trials[:40].to_excel(tmp_path / "first.xlsx", index=False)
    notes = notes_on(tmp_path, trials)
    assert "identical copy of all.csv: all (1).csv" in notes
    assert "40 rows are identical copies" in notes
    assert "'sim3'" in notes_on(pd.concat([trials, trials[80:]]), trials)


def test_a_raw_export_that_was_downloaded_twice_is_one_person(shared, tmp_path):
    export = shared / "data" / "labjs_exports" / "1634746180.csv"
    for name in ("1634746180.csv", "1634746180 (1).csv"):
        shutil.copy(export, tmp_path / name)
    assert "identical copy" in notes_on(tmp_path, ynat.read_trials(export))
