import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from player import DOWNLOADS
from threadpoolctl import threadpool_limits

import ynat
from ynat.data import paper

SHARED = Path(__file__).parents[2] / "shared"
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def absent(what, needed="YNAT_TESTS_NEED_DATA"):
    """Where the thing is provided, as in CI, a test may not skip."""
    (pytest.fail if os.environ.get(needed) else pytest.skip)(f"{what} is not available")


def pytest_collection_modifyitems(items):
    """The quick tests report first. Then comes the paper's book, the longest job, so that no core waits at the end."""
    items.sort(key=lambda item: 0 if not item.get_closest_marker("book") else 1 if "papers" in item.fixturenames else 2)


@pytest.fixture(scope="session", autouse=True)
def environment():
    """Tests share the user's cache of public results, so that they don't redo what `make book` did."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):  # the cores are shared between test workers
        if "YNAT_DATA_DIR" not in os.environ and SHARED.is_dir():
            patch.setenv("YNAT_DATA_DIR", str(SHARED / "data" / "repbias"))
        patch.delenv("YNAT_REPOSITORY", raising=False)
        yield


@pytest.fixture(scope="session")
def real(environment):
    try:
        return ynat.read_trials("paper")
    except paper.Unreachable:
        absent("The authors' data (connect to the internet, or set YNAT_DATA_DIR)")


@pytest.fixture(scope="session")
def shared(real):
    if not SHARED.is_dir():
        absent("The folder of reference values and raw exports, which is not public,", "YNAT_TESTS_NEED_REFERENCE")
    return SHARED


@pytest.fixture(scope="session")
def exact_fits(shared):
    return pd.read_csv(shared / "reference" / "exact_fits.csv", dtype={"participant": str})


@pytest.fixture(scope="session")
def design():
    return ynat.generate_design(seed=3, blocks=4, trials=10)


@pytest.fixture
def trials(design):
    """Three simulated participants that stand for real ones: unmarked, with reaction times and two time-outs."""
    table = ynat.simulate("EVPRM", 3, parameters={"beta": 5, "r0": 50}, design=design, seed=1)
    table = table.drop(columns=table.filter(regex="^true_|simulated").columns).assign(rt_ms=900.25 + 7 * table.index)
    table.loc[[4, 57], "sequence"] = ["LD", ""]
    table.loc[[4, 57], ["points", "reward"]] = [None, 0]
    return ynat.read_trials(table)


@pytest.fixture(scope="session")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(playwright):
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        absent("Chromium")
    return playwright.chromium.launch(
        executable_path=path, downloads_path=DOWNLOADS.name, args=["--disable-background-networking", "--disable-quic"]
    )


@pytest.fixture(scope="session")
def firefox(playwright):
    if not (path := shutil.which("firefox-esr")):
        pytest.skip("Debian's Firefox, firefox-esr, is not available")
    return playwright.firefox.launch(channel="moz-firefox", executable_path=path, downloads_path=DOWNLOADS.name)


@pytest.fixture(scope="session")
def papers(real, tmp_path_factory):
    from books import Book

    return Book(tmp_path_factory.mktemp("paper"), "paper")


@pytest.fixture
def table(papers):
    """One of the book's tables. A column such as "lead value" goes by its measure's name."""
    return lambda name, index=0: papers.table(f"tables/{name}", index_col=index).rename(
        columns=lambda name: name.removesuffix(" value")
    )
