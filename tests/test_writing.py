"""No command loses a file of the user's, or leaves its own half written."""

import resource
import shutil
from itertools import count
from pathlib import Path

import pytest
from running import ynat_command

import ynat
from ynat.runtime.publish import Destination


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".ynat" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_publishing_replaces_and_deletes_only_what_is_ours(tmp_path):
    out, new = tmp_path / "out", tmp_path / "new"
    book = Destination(out, ("html/*", "notebooks/*"))
    new.write_text("first")
    book.publish(dict.fromkeys(["html/a.html", "html/old.html", "notebooks/b.ipynb"], new))
    Destination(out, ("index.html",)).publish({"index.html": new})  # another command, in the same folder
    (out / "html" / "notes.txt").write_text("mine")
    (out / "notebooks" / "b.ipynb").write_text("my edits")
    new.write_text("second")
    book.publish(dict.fromkeys(["html/a.html", "notebooks/b.ipynb"], new))
    with pytest.raises(ynat.YnatError, match="holds something else"):
        book.publish({"html/notes.txt": new})
    assert contents(out) == {
        "index.html": b"first",
        "html/a.html": b"second",
        "html/notes.txt": b"mine",
        "notebooks/b.ipynb": b"second",
        "notebooks/b.edited-1.ipynb": b"my edits",
    }


@pytest.mark.parametrize(("owner", "step"), [(shutil, "copy"), (Path, "replace")])
def test_publishing_that_is_interrupted_at_any_step_changes_all_or_nothing(tmp_path, monkeypatch, owner, step):
    for name in ("old", "new"):
        (tmp_path / name).write_text(name)
    real_step, wanted = getattr(owner, step), dict.fromkeys(["a", "b", "added"], b"new")
    for fatal in range(5):
        out, calls = tmp_path / f"out{fatal}", count()
        destination = Destination(out, ("*",))
        destination.publish(dict.fromkeys(["a", "b", "dropped"], tmp_path / "old"))
        before = contents(out)

        def interrupting(*arguments, calls=calls, fatal=fatal):
            if next(calls) == fatal:
                raise KeyboardInterrupt
            return real_step(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(owner, step, interrupting)
            try:
                destination.publish(dict.fromkeys(wanted, tmp_path / "new"))
            except KeyboardInterrupt:
                assert contents(out) == (wanted if fatal == 4 else before)
            else:
                assert fatal >= 3
        assert destination.publish(dict.fromkeys(wanted, tmp_path / "new")) == []
        assert contents(out) == wanted


@pytest.mark.parametrize("name", ["fits.csv", "comparison.csv"])
def test_fit_does_not_replace_its_input_or_another_table(trials, tmp_path, name):
    trials.to_csv(tmp_path / name, index=False)
    before = contents(tmp_path)
    assert "own input" in ynat_command("fit", tmp_path / name, "--out", tmp_path, fails=True)
    assert "holds something else" in ynat_command("fit", "simulated", "--out", tmp_path, fails=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("has_ledger", [True, False], ids=["this release", "the first release"])
def test_a_new_fit_takes_the_old_draws_with_it(trials, tmp_path, has_ledger):
    trials.to_csv(tmp_path / "a.csv", index=False)
    fit, out = ["fit", tmp_path / "a.csv", "--out", tmp_path / "out", "--model"], tmp_path / "out"
    ynat_command(*fit, "EVM", "--draws")
    shutil.copy(out / "draws_EVM.nc", out / "draws_mine.nc")
    if not has_ledger:
        shutil.rmtree(out / ".ynat")
    ynat_command(*fit, "EVPM")
    assert {name for name in contents(out) if ".old-" not in name} == {"fits.csv", "comparison.csv", "draws_mine.nc"}
    assert b"EVPM" in contents(out)["fits.csv"]
    assert ("fits.csv.old-1" in contents(out)) != has_ledger


@pytest.mark.parametrize("command", ["simulate", "design"])
def test_a_command_replaces_its_own_output_but_not_real_data(trials, tmp_path, command):
    for seed in (0, 1):
        ynat_command(command, "--seed", seed, "--out", tmp_path / "made.csv")
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["made.csv"]
    real = trials.drop(columns="rt_ms").assign(participant="p" + trials.participant, true_goal=trials.goal)
    for name in ("real.csv", "made.csv"):
        real.to_csv(tmp_path / name, index=False)
        assert "holds something else" in ynat_command(command, "--out", tmp_path / name, fails=True)
        assert (tmp_path / name).read_text() == real.to_csv(index=False)


@pytest.mark.parametrize("command", ["simulate", "design"])
def test_what_the_first_release_wrote_is_replaced_and_kept(design, tmp_path, command):
    released = design if command == "design" else ynat.simulate("EVPM", 2, design=design).drop(columns="simulated")
    released.to_csv(tmp_path / "a.csv", index=False)
    assert "a.csv.old-1" in ynat_command(command, "--out", tmp_path / "a.csv")
    assert (tmp_path / "a.csv.old-1").read_text() == released.to_csv(index=False) != (tmp_path / "a.csv").read_text()


def test_a_full_disk_gives_a_message_and_leaves_the_old_results(trials, tmp_path):
    trials.to_csv(tmp_path / "a.csv", index=False)
    fit = ["fit", tmp_path / "a.csv", "--out", tmp_path / "out", "--draws", "--model"]
    ynat_command(*fit, "EVPM")
    before, limits = contents(tmp_path / "out"), resource.getrlimit(resource.RLIMIT_FSIZE)
    fills_up = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))  # noqa: E731
    assert "Make room on the disk" in ynat_command(*fit, "EVPM", "--seed", 1, fails=True, preexec_fn=fills_up)
    assert contents(tmp_path / "out") == before
