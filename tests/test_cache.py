"""Nothing stale comes from the cache, and nothing private goes into the shared one."""

import pytest
from running import ynat_command

import ynat
from ynat.book import execute
from ynat.book.documents import Document
from ynat.book.records import record_of
from ynat.book.settings import Settings
from ynat.book.study import Study
from ynat.book.versions import as_download, as_page
from ynat.runtime.cache import Cache, cache_dir
from ynat.runtime.files import write_table


@pytest.mark.parametrize(
    "damage", [lambda kept: b"", lambda kept: kept[:-5], lambda kept: kept.replace(b"one", b"two")]
)
def test_a_damaged_entry_is_computed_again(tmp_path, damage):
    cache = Cache(tmp_path)
    assert [cache.remember("key", lambda value=value: value) for value in ("one", "never")] == ["one", "one"]
    for path in tmp_path.glob("results/*/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert [cache.remember("key", lambda value=value: value) for value in ("anew", "never")] == ["anew", "anew"]


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert Cache(tmp_path / "file" / "cache").remember("key", lambda: 7) == 7


def test_pruning_removes_what_the_first_release_kept_and_clearing_removes_all(tmp_path, monkeypatch):
    monkeypatch.setenv("YNAT_CACHE_DIR", str(tmp_path / "shared"))
    shared, private = Cache(cache_dir()), Cache(tmp_path / "out" / ".ynat" / "private")
    for cache in (shared, private):
        cache.remember("key", lambda: "kept")
    (old := shared.folder / "results" / f"{'0a' * 32}.pickle").write_text("someone@example.org")
    (thesis := shared.folder / "results" / "thesis.csv").touch()
    shared.prune()
    assert not old.exists()
    assert shared.remember("key", lambda: "anew") == "kept"
    ynat_command("clear-cache", "--out", tmp_path / "out")
    assert [cache.remember("key", lambda: "anew") for cache in (shared, private)] == ["anew", "anew"]
    assert thesis.exists()


def test_changed_data_priors_or_terms_change_the_fit(trials, tmp_path):
    def looic(model="EVPM", **settings):
        study = Study.load(Settings(data=str(tmp_path / "a.csv"), show_ids=True, **settings), tmp_path / "cache")
        return study.fit(model).summary.looic.tolist()

    trials = trials.iloc[:, :8]
    write_table(trials, tmp_path / "a.csv")
    assert looic() == ynat.fit(trials, "EVPM").summary.looic.tolist() != looic(priors="r0=Gamma(2, 0.04)")
    trials.loc[0, "sequence"] = "RRDD"
    write_table(trials, tmp_path / "a.csv")
    assert looic() == ynat.fit(trials, "EVPM").summary.looic.tolist()
    scale = [100]
    namesake = ynat.Model("EVM", ynat.MODELS["EVM"].priors, [lambda reward, beta: beta * reward / scale[0]])
    first, scale[0] = looic(namesake), 10
    assert looic("EVM") != first != looic(namesake)


def test_a_model_is_fitted_once_whichever_way_its_method_is_named(trials, tmp_path):
    write_table(trials, tmp_path / "a.csv")
    study = Study.load(Settings(data=str(tmp_path / "a.csv")), tmp_path / "cache")
    assert study.fit("EVPM") is study.fit(ynat.MODELS["EVPM"], method="lattice")
    assert study.fit("EVPM") is not study.fit("EVPM", method="ensemble")


def chapter(folder, prose, code):
    header = (
        "---\njupytext: {text_representation: {format_name: myst}}\nkernelspec: {name: python3, display_name: P}\n---"
    )
    opening = "from ynat.book.chapter import open_study\nstudy = open_study(globals())"
    cells = [
        f"```{{code-cell}} ipython3\n{each}\n```"
        for each in (":tags: [parameters]\n\nseed = 0\nsize = 3", opening, code)
    ]
    (folder / "mine.md").write_text("\n\n".join([header, "# My chapter", *cells[:2], prose, cells[2]]) + "\n")
    return Document("mine", folder / "mine.md", "replication")


def run(folder, prose, code, **settings):
    return execute.executed(chapter(folder, prose, code), Study.load(Settings(data="simulated", **settings)))


def result(notebook):
    return notebook.cells[-1].outputs[0].data["text/plain"]


def test_only_changed_code_or_settings_rerun_a_chapter(tmp_path):
    code = "import uuid; size, uuid.uuid4()"
    first, reworded = run(tmp_path, "One.", code), run(tmp_path, "Two.", code, chapter_parameters={"other": 1})
    assert (result(first), reworded.cells[-2].source) == (result(reworded), "Two.")
    assert result(run(tmp_path, "One.", code + " # changed")) != result(first)
    assert result(run(tmp_path, "One.", code, seed=1)) != result(first)
    assert result(run(tmp_path, "One.", code, chapter_parameters={"size": 8})).startswith("(8,")


def test_an_edit_to_an_imported_module_reruns_the_chapter(tmp_path):
    code = f"import sys; sys.path.append({str(tmp_path)!r}); import lab; lab.constants.RATE"
    (tmp_path / "lab.py").write_text("import constants")
    for rate in ("0.25", "0.125"):
        (tmp_path / "constants.py").write_text(f"RATE = {rate}")
        assert result(run(tmp_path, "Text.", code)) == rate


def test_a_module_that_is_written_again_unchanged_reruns_nothing(tmp_path):
    code = f"import sys, uuid; sys.path.append({str(tmp_path)!r}); import lab; uuid.uuid4()"
    results = set()
    for _ in range(2):
        (tmp_path / "lab.py").write_text("RATE = 0.25")
        results.add(result(run(tmp_path, "Text.", code)))
    assert len(results) == 1


def test_a_kernel_gets_its_share_of_the_cores(tmp_path):
    code = "from ynat.runtime.parallel import workers; workers()"
    study = Study.load(Settings(data="simulated"))
    assert result(execute.executed(chapter(tmp_path, "Text.", code), study, cores=1)) == "1"


def test_a_failing_cell_names_its_chapter(tmp_path):
    with pytest.raises(ynat.YnatError, match=r"'My chapter' \(mine.md\) failed with ZeroDivisionError"):
        run(tmp_path, "Text.", "1 / 0")


def test_a_section_whose_need_is_not_met_becomes_a_note_on_the_page_and_stays_in_the_download(tmp_path):
    prose = '+++ {"tags": ["authors-data"]}\n\nTheirs is {eval}`size`.\n\n'
    prose += '+++ {"if": "size > 5", "needs": "a large size"}\n\n(big)=\n## Big\n\nWhy.'
    document, settings = chapter(tmp_path, prose, "1 / 0"), Settings(data="simulated")
    notebook = run(tmp_path, prose, "1 / 0")
    assert record_of(notebook)["failed"] == {"size > 5": "a large size"}
    page, download = (
        "\n".join(cell.source for cell in each(document, notebook, settings).cells) for each in (as_page, as_download)
    )
    assert page.endswith("(big)=\n## Big\n\n> **Left out.** This needs a large size, which this run does not have.")
    assert download.endswith("## Big\n\nWhy.\n# Runs only if size > 5  # a large size\n1 / 0")
    assert "Theirs" not in page + download
