"""Nothing stale comes from the cache, and nothing of the user's is lost."""

import pandas as pd
import pytest

import ynat
from ynat.book import execute
from ynat.book.sources import Source
from ynat.book.verdicts import above_zero
from ynat.cache import cached, fingerprint
from ynat.files import write_table
from ynat.publish import publish
from ynat.settings import Settings
from ynat.study import Study


def defined(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["f"]


def test_a_functions_fingerprint_follows_its_code_and_what_it_refers_to():
    source = (
        "import numpy as np\nK = np.array([2])\ndef g(x): return K * x\ndef f(x, y=1): return [g(x) + 3 for _ in 'a']"
    )
    assert fingerprint(defined(source)) == fingerprint(defined("# a comment\nunused = 1\n" + source))
    for old, new in (("[2]", "[4]"), ("K * x", "K + x"), ("+ 3", "+ 4"), ("y=1", "y=2")):
        assert fingerprint(defined(source)) != fingerprint(defined(source.replace(old, new)))


def test_a_cached_function_runs_once_for_each_input(tmp_path):
    log = str(tmp_path / "log")

    @cached
    def total(table):
        with open(log, "a") as file:  # noqa: PTH123
            file.write("ran ")
        return table.x.sum()

    assert [total(pd.DataFrame({"x": [1, value]})) for value in (2, 2, 3)] == [3, 3, 4]
    assert (tmp_path / "log").read_text() == "ran ran "


def test_changed_data_or_priors_change_the_fit(trials, tmp_path):
    def looic(**settings):
        return Study.load(Settings(data=str(tmp_path / "a.csv"), **settings)).fit("EVPM").summary.looic.tolist()

    write_table(trials, tmp_path / "a.csv")
    assert looic() == ynat.fit(trials, "EVPM").summary.looic.tolist() != looic(priors="r0=Gamma(2, 0.04)")
    trials.loc[0, "sequence"] = "RRDD"
    write_table(trials, tmp_path / "a.csv")
    assert looic() == ynat.fit(trials, "EVPM").summary.looic.tolist()


def chapter(folder, prose, code):
    header = "---\njupytext:\n  text_representation: {format_name: myst}\n"
    header += "kernelspec: {name: python3, display_name: P}\n---\n"
    cells = (
        f"```{{code-cell}} ipython3\n:tags: [parameters]\n\nseed = 0\n```\n\n```{{code-cell}} ipython3\n{code}\n```\n"
    )
    (folder / "mine.md").write_text(f"{header}\n# My chapter\n\n{prose}\n\n{cells}")
    return Source("mine", folder / "mine.md", "replication")


def test_only_changed_code_or_settings_rerun_a_chapter(tmp_path):
    def run(prose, code, seed=0):
        notebook = execute.executed(chapter(tmp_path, prose, code), Study.load(Settings(data="simulated", seed=seed)))
        assert prose in notebook.cells[0].source
        return notebook.cells[-1].outputs[0].data["text/plain"]

    code = "import uuid; uuid.uuid4()"
    assert run("One.", code) == run("Two.", code)
    assert len({run("One.", code), run("One.", code + " # changed"), run("One.", code, seed=1)}) == 3


def test_a_failing_cell_names_its_chapter(tmp_path):
    with pytest.raises(ynat.YnatError, match=r"'My chapter' \(mine.md\) failed with ZeroDivisionError"):
        execute.executed(chapter(tmp_path, "", "1 / 0"), Study.load(Settings(data="simulated")))


def test_publishing_replaces_and_deletes_only_what_is_ours(tmp_path):
    out, new = tmp_path / "out", tmp_path / "new"
    new.write_text("first")
    publish(dict.fromkeys(["html/a.html", "html/old.html", "notebooks/b.ipynb"], new), out)
    (out / "html" / "notes.txt").write_text("mine")
    (out / "notebooks" / "b.ipynb").write_text("my edits")
    new.write_text("second")
    publish(dict.fromkeys(["html/a.html", "notebooks/b.ipynb"], new), out)
    with pytest.raises(ynat.YnatError, match="not written by ynat"):
        publish({"html/notes.txt": new}, out)
    assert {path.name: path.read_text() for path in out.glob("[hn]*/*")} == {
        "a.html": "second",
        "notes.txt": "mine",
        "b.ipynb": "second",
        "b.edited-1.ipynb": "my edits",
    }


@pytest.mark.parametrize(
    ("values", "verdict", "words"),
    [
        ([1, 1.1, 0.9, None], "holds", "It rose (t(2) = 17.32, p = .003, n = 3; left out for missing values: ` d `)."),
        ([-1, -1.1, -0.9, -1], "contradicted", "It fell"),
        ([1, -1, 0.5, 0], "undecided", "no significant change"),
        ([1, 1, 1, 1], "undecided", "do not vary"),
        ([1, 2, None, None], "undecided", "3 or more participants"),
    ],
)
def test_sentences_follow_the_test(values, verdict, words):
    test = above_zero(pd.Series(values, list("abcd"), dtype=float))
    assert test.verdict(1) == verdict
    assert words in test.sentence("It")
