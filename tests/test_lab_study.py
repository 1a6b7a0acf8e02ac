"""A lab's study from its files to its answer: two groups, two visits, a spreadsheet and a model of its own."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from books import Book
from running import ynat_command
from scipy import stats
from scipy.special import expit

import ynat
from ynat.book.documents import documents
from ynat.book.execute import executed
from ynat.book.parameters import settings_from
from ynat.book.study import Study
from ynat.errors import YnatError
from ynat.models import as_model, models_named

MODEL = """
import numpy as np
import ynat
from rules import UNTRIED

FADING = ynat.Model(
    "Lab model",
    {"beta": ynat.Gamma(3, 1), "Pull": ynat.Gamma(2, 1), "rate": ynat.Beta(2, 6)},
    [
        lambda known, known_reward, beta: beta * np.log(np.where(known, known_reward, UNTRIED) + 1),
        lambda habit, Pull, strain: Pull * habit * strain,
    ],
    {"habit": ynat.Memory(lambda habit, chosen, rate: habit + rate * (chosen - habit))},
)
"""
TRUTHS = {("Pull", "group[T.patient]"): 0.5, ("beta", "session"): 0.25, ("beta", "age"): -0.015}


def write_model(folder):
    (folder / "rules.py").write_text("UNTRIED = 55\n")
    (folder / "lab.py").write_text(MODEL)
    return f"{folder / 'lab.py'}:FADING"


def write_study(folder, each, blocks):
    """The last two patients never leave one path."""
    rng, count, model = np.random.default_rng(0), 2 * each, write_model(folder)
    is_patient, age = np.arange(count) >= each, rng.integers(20, 66, count)
    log_pull, log_beta = 0.5 * is_patient + rng.normal(0.4, 0.3, count), rng.normal(1.5, 0.25, count) - 0.015 * age
    for visit in (1, 2):
        pull = np.exp(log_pull + rng.normal(0, 0.1, count))
        values = {"Pull": pull, "beta": np.exp(log_beta + 0.25 * visit), "rate": expit(rng.normal(-1.3, 0.2, count))}
        design = ynat.generate_design(visit, blocks).assign(strain=lambda plan: 1 + 0.2 * (plan.block % 2))
        agents = ynat.simulate(model, parameters=values, design=design, seed=visit)
        agents.loc[len(agents) - 2 * len(design) :, ["sequence", "points", "reward"]] = ["LDDL", np.nan, np.nan]
        for number, (_, own) in enumerate(agents.groupby("participant"), 1):
            (place := folder / "data" / f"sub-{number:02}" / f"ses-{visit}").mkdir(parents=True)
            own.assign(participant=f"sub-{number:02}").to_csv(place / "ynat.csv", index=False)
    people = {"ID": np.arange(count) + 1, "group": np.where(is_patient, "patient", "control"), "age": age}
    people = pd.DataFrame(people).assign(symptoms=rng.poisson(6 + 8 * is_patient), email="someone@clinic.example")
    people.to_excel(folder / "people.xlsx", index=False)
    return ["--covariates", folder / "people.xlsx", "--model", model, "--restart", "session"]


@pytest.mark.book
def test_one_command_builds_the_book_and_finds_the_truths(tmp_path):
    (folder := tmp_path / "my lab, 2027").mkdir()
    options = ["--formula", "group + session + age", "-p", "outcome", "pull", "--by", "session", "--trialwise"]
    book = Book(tmp_path, folder / "data", *write_study(folder, 24, 8), *options, "--quick", "--part", "replication")

    effects = book.table("population").set_index(["parameter", "term"]).query("term != 'Intercept'")
    effects = effects[~effects.index.get_level_values("term").str.match("SD|reliability")]
    truth = pd.Series(TRUTHS).reindex(effects.index, fill_value=0)
    assert effects.converged.all()
    assert (abs(effects["mean"] - truth) < 3 * effects.sd).all()
    assert (effects.low * effects.high > 0)[list(TRUTHS)].all()
    for page in ("groups", "index"):
        assert "Under Lab model, group is related to Pull" in book.said(page)
        assert "removed 0 of 24 in control and 2 of 24 in patient" in book.said(page)

    fits = book.table("fits")
    beta = fits[fits.model == "Lab model"].pivot(index="participant", columns="session", values="beta_mean")
    paired = book.table("tables/paired-tests").set_index("outcome").p_val["beta"]
    assert paired == pytest.approx(stats.ttest_rel(beta[2], beta[1]).pvalue)
    retest = book.table("tables/test-retest").set_index(["outcome", "Type"]).loc["beta", "ICC(C,1)"]
    assert pytest.approx(2 * beta.cov().loc[1, 2] / beta.var().sum()) == retest.ICC
    assert 0.4 < retest.CI95_low < retest.ICC < retest.CI95_high

    assert book.table("tables/table-2").model[0] == "Lab model"
    assert book.table("tables/recovery").query("model == 'Lab model'").r.min() > 0.5
    assert book.table("tables/matched-by-model").set_index("index").All.idxmax() == "Lab model"
    assert set(book.table("shrunken").participant) == set(beta.index) == {f"sub-{k:02}" for k in range(1, 47)}
    assert len(book.table("trialwise")) == 5 * 46 * 320
    assert book.table("participants").symptoms.notna().all()
    for path in (book.out / "html").rglob("*.*"):
        assert b"clinic.example" not in path.read_bytes()


def test_the_commands_take_the_labs_files(tmp_path):
    options = write_study(tmp_path, 5, 4)
    more = ["--formula", "group + session", "--by", "session", "-p", "priors", "pull=Gamma(4, 2)", "--draws"]
    printed = ynat_command("fit", tmp_path / "data", "--out", tmp_path / "out", *options, *more)
    assert "Excluded by group: 'control' 0 of 5, 'patient' 2 of 5." in printed
    fits, population = (pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("fits", "population"))
    trials, _ = ynat.exclude(ynat.read_trials(tmp_path / "data", covariates=tmp_path / "people.xlsx"))
    model = as_model(options[3]).with_priors(Pull=ynat.Gamma(4, 2))
    np.testing.assert_allclose(fits.looic, ynat.fit(trials, model, by="session", restart="session").summary.looic)
    assert fits.group.tolist() == ["control"] * 10 + ["patient"] * 6
    assert fits.simulated.all()
    assert {"group[T.patient]", "session", "SD within"} < set(population.term)
    ynat_command("fit", tmp_path / "data", "--out", tmp_path / "out", "-p", "models", "EVM")
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"fits.csv", "comparison.csv"}

    ynat.generate_design(0, 2).assign(strain=2).to_csv(tmp_path / "design.csv", index=False)
    for _ in range(2):
        command = ["simulate", "--model", options[3], "--design", tmp_path / "design.csv", "-p", "pull", 3]
        ynat_command(*command, "--out", tmp_path / "agents.csv")
    assert pd.read_csv(tmp_path / "agents.csv")[["strain", "true_Pull"]].drop_duplicates().values.tolist() == [[2, 3]]


def test_an_edit_to_the_model_or_to_what_it_imports_reruns_its_fit_and_nothing_else_does(tmp_path, trials):
    trials.assign(strain=1).to_csv(tmp_path / "trials.csv", index=False)
    settings = {"data": str(tmp_path / "trials.csv"), "models": f"EVPRM,{write_model(tmp_path)}"}

    def looic_and_entries():
        study = Study.load(settings_from(settings), tmp_path / "cache")
        page = executed(documents()["predictions"], study)
        shown = next(cell for cell in page.cells if cell.metadata.get("table") == "matched-by-model")
        assert f"{study.fit('Lab model').pointwise.match.mean():.3f}" in shown.outputs[0].data["text/html"]
        return study.fit("Lab model").summary.looic.sum(), len(list((tmp_path / "cache").rglob("*.lock")))

    first, entries = looic_and_entries()
    assert entries == 4  # the table, two fits and the chapter: its kernel found the same keys
    assert looic_and_entries() == (first, entries)
    (tmp_path / "rules.py").write_text("UNTRIED = 25\n")
    second, more = looic_and_entries()
    assert abs(second - first) > 1
    assert more == entries + 2


def test_a_model_from_a_file_goes_to_other_processes_whole(tmp_path):
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(as_model(write_model(tmp_path))))
    (tmp_path / "rules.py").unlink()
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).terms[0](False, 0, 1).round(2))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "model.pickle"], text=True) == "4.03\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("FADING = 3", "has no ynat.Model called FADING. It has: none"),
        ("x = 1\ny = 1 / 0", "lab.py, line 2: ZeroDivisionError"),
        ("def f(:", "lab.py: SyntaxError"),
        (MODEL.replace("Lab model", "EVPRM"), "is called 'EVPRM', as another is"),
        (MODEL.replace("Lab model", "../<b>"), "with letters, digits and spaces"),
    ],
    ids=range(5),
)
def test_a_faulty_model_file_is_refused_with_its_cause(tmp_path, source, message):
    name = write_model(tmp_path)
    (tmp_path / "lab.py").write_text(source)
    with pytest.raises(YnatError, match=message):
        models_named(name)
