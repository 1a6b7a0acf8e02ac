"""The authors' files: from a local copy or a single download, and always checked by hash."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pandas as pd

from ynat import task
from ynat.errors import YnatError
from ynat.runtime.cache import cache_dir

COMMIT = "e9374fa66727e40c4d49a45958d4a92f66a7ca4b"
REPOSITORY = "https://github.com/ericleg/RepBias"
ADDRESS = f"https://raw.githubusercontent.com/ericleg/RepBias/{COMMIT}/"
TRIALS, DEMOGRAPHICS = "data_empirical/data_cleaned.csv", "data_empirical/demographic_data_IDs.csv"
GRIDS, GOALS = "data_task/grid_patterns.csv", "data_task/task_structure.csv"
REWARDS = "data_task/trial_sequence_rewards.csv"  # we derive these, and the tests compare
DATA = (TRIALS, DEMOGRAPHICS, GRIDS, GOALS)
SHA256 = {
    REWARDS: "95a497121437649d86bf873a8d8032d655b8bda065f68492228ed178fe835175",
    TRIALS: "b182dfe9b4275c647903f7a7a715accebea3f3a23ac3a87bd042e1a72b8f4acc",
    DEMOGRAPHICS: "f482f3d42dc349582fc6b309380e9c1726f4babdd3aa23e455b146bb4cb5d6b0",
    GRIDS: "c44d4000b0de6c502bab6a6a459053eb91de13829214f029d42ebc3efcacb781",
    GOALS: "0220b9e16eb38dff37e09818dda21e285069cb1724a3ff757dec7002d71b10ff",
}
DEFAULT = "LDDL"
TIMEOUT_SECONDS, RETRIES = 10, 3
HOW_TO_GET = (
    f"To use the real data, connect to the internet and run again, or copy {REPOSITORY} at commit "
    f"{COMMIT[:7]} and set YNAT_DATA_DIR to that folder."
)


class Unreachable(YnatError):
    """The download is impossible. A wrong file is never this error, so it is never excused."""


def fetch(name: str) -> Path:
    if local := os.environ.get("YNAT_DATA_DIR"):
        path = Path(local).expanduser() / name
        if not path.is_file():
            raise YnatError(f"YNAT_DATA_DIR is set, but {path} is missing. Point it at a copy of {REPOSITORY}.")
        if not _is_authentic(path, name):
            raise YnatError(f"{path} has the wrong SHA-256 hash. Restore the authors' file from commit {COMMIT[:7]}.")
        return path
    path = cache_dir() / "paper" / name
    if not (path.is_file() and _is_authentic(path, name)):
        _download(name)
    return path


def _is_authentic(path: Path, name: str) -> bool:
    """Git for Windows writes LF as CRLF, which changes no value."""
    content = path.read_bytes()
    return SHA256[name] in (hashlib.sha256(each).hexdigest() for each in (content, content.replace(b"\r\n", b"\n")))


def _download(name: str) -> None:
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    address = (os.environ.get("YNAT_DATA_URL") or ADDRESS).rstrip("/") + "/"
    files = pooch.create(cache_dir() / "paper", address, registry=SHA256, retry_if_failed=RETRIES)
    try:
        files.fetch(name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS))
    except requests.RequestException as error:
        raise Unreachable(
            f"The authors' data could not be downloaded ({type(error).__name__}). {HOW_TO_GET}"
        ) from error
    except ValueError as error:
        raise YnatError(
            f"The download of {name} has the wrong SHA-256 hash, and was discarded. {HOW_TO_GET}"
        ) from error


def design() -> pd.DataFrame:
    grids = np.array([task.format_grid(grid) for grid in np.loadtxt(fetch(GRIDS), delimiter=",")])
    goals = pd.read_csv(fetch(GOALS))
    return pd.DataFrame(
        {
            "block": goals["block"] + 1,
            "trial": goals.groupby("block").cumcount() + 1,
            "goal": goals["goal"],
            "bonus": goals["bonus"],
            "grid": grids[goals["block"]],
            "default": DEFAULT,
        }
    )


def demographics() -> pd.DataFrame:
    """Age and gender, without IDs: the file's IDs don't match those of the trials."""
    people = pd.read_csv(fetch(DEMOGRAPHICS))
    return pd.DataFrame({"age": people["Age"], "female": people["Gender"] == "weiblich"})
