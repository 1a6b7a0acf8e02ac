"""jsPsych and its plugins, fetched once with npm and checked against their hashes."""

import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from ynat.errors import YnatError
from ynat.runtime.cache import cache_dir
from ynat.runtime.files import replacing, sha256

JSPSYCH = "jspsych@8.3.0"
SHA256 = {
    JSPSYCH: "cf45b01d6e821e5ec12aac714dfda0f2db9d5a49517eb90bc556edf0ffab9cd5",
    "@jspsych/plugin-html-button-response@2.1.0": "66beeac80663ea3cefd2570a2d5774551752eaf6b58b37ec209087d5cd681c6f",
    "@jspsych/plugin-survey-likert@2.2.0": "dee0c42125ebfb2617b71593a14d46d1259350f534257a007433723938becac2",
    "@jspsych/plugin-survey-multi-choice@2.2.1": "25e79fd175fd7872605749f0aa136ec42a49bc4f9ae00608fa0fa6308ee3a7dd",
    "@jspsych/plugin-survey-text@2.1.1": "6a81900563d5b6f5b0e1a79418885895097c4b23ce9c01023b017628adba7926",
}
SCRIPT = "package/dist/index.browser.js"


def jspsych_files() -> dict[str, bytes]:
    """By their names on the site."""
    if missing := [package for package in SHA256 if not _is_whole(_archive(package), package)]:
        _fetch(missing)
    return {
        "jspsych.js": _member(JSPSYCH, SCRIPT),
        "jspsych.css": _member(JSPSYCH, "package/css/jspsych.css"),
        "plugins.js": b"\n".join(_member(package, SCRIPT) for package in SHA256 if package != JSPSYCH),
    }


def _archive(package: str) -> Path:
    """Under the name that npm gives it."""
    return cache_dir() / f"{package.lstrip('@').replace('/', '-').replace('@', '-')}.tgz"


def _is_whole(path: Path, package: str) -> bool:
    return path.exists() and sha256(path) == SHA256[package]


def _member(package: str, name: str) -> bytes:
    with tarfile.open(_archive(package)) as archive:
        return archive.extractfile(name).read()  # type: ignore[union-attr]


def _fetch(packages: list[str]) -> None:
    if not (npm := shutil.which("npm")):
        raise YnatError("jsPsych is fetched with npm, which was not found. Install Node.js, and run this again.")
    with tempfile.TemporaryDirectory() as folder:
        command = [npm, "pack", *packages, "--loglevel=error", "--fetch-retries=1", "--fetch-retry-mintimeout=1000"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            raise YnatError(f"npm could not fetch jsPsych. It said:\n{done.stderr.strip() or done.stdout.strip()}")
        for package in packages:
            if not _is_whole(fetched := Path(folder) / _archive(package).name, package):
                raise YnatError(f"The {package} that npm fetched has the wrong SHA-256 hash, and was discarded.")
            with replacing(_archive(package)) as partial:
                shutil.copyfile(fetched, partial)
