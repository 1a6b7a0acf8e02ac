"""Run a piece of work in a new process, and note its time and memory."""

import math
import os
import re
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
CLI = [sys.executable, "-c", "from ynat.cli import main; main()"]


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.peer = math.nan  # the seconds of one peer fit
        self.rows: list[str] = []
        self.peak = (0, "")

    def run(self, label: str, command: list, cache: str = "warm", cwd: Path | None = None) -> tuple[float, str]:
        """A new `cache` name is cold: no results, and no code compiled by numba or PyTensor."""
        own = self.folder / cache
        caches = {"YNAT_CACHE_DIR": own / "ynat", "NUMBA_CACHE_DIR": own / "numba"}
        environment = os.environ | caches | {"PYTENSOR_FLAGS": f"base_compiledir={own / 'pytensor'}"}
        with tempfile.TemporaryFile("w+") as output:
            started = time.perf_counter()
            process = psutil.Popen(command, stdout=output, stderr=output, env=environment, cwd=cwd or self.folder)
            while process.poll() is None:
                with suppress(psutil.Error):
                    memories = [each.memory_info().rss for each in [process, *process.children(recursive=True)]]
                    self.peak = max(self.peak, (max(memories), label))
                with suppress(psutil.TimeoutExpired):
                    process.wait(0.25)
            seconds = time.perf_counter() - started
            output.seek(0)
            printed = output.read()
        if process.returncode:
            sys.exit(f"{label} failed:\n{printed}")
        return seconds, printed

    def report(self, label: str, seconds: float, target: float | None) -> None:
        fits = seconds / self.peer
        goal = "| |" if target is None else f"| {target:.3g} | {'met' if fits < target else '**missed**'}"
        self.rows.append(f"| {label} | {fits:.3g} {goal} |")
        print(self.rows[-1], f"{seconds:.2f} s", flush=True)

    def process(self, label: str, target: float | None, command: list, **options: object) -> None:
        self.report(label, self.run(label, command, **options)[0], target)

    def statement(self, label: str, setup: str, timed: str, cache: str = "warm") -> float:
        """Time one statement in a new Python process. What it imports on first use is timed too."""
        code = (
            f"import time, ynat\n{setup}\nstarted = time.perf_counter()\n{timed}\nprint(time.perf_counter() - started)"
        )
        return float(self.run(label, [sys.executable, "-W", "ignore", "-c", code], cache)[1].split()[-1])

    def call(
        self, label: str, target: float | None, setup: str, timed: str, each: int = 1, cache: str = "warm"
    ) -> float:
        seconds = self.statement(label, setup, timed, cache) / each
        self.report(label, seconds, target)
        return seconds


def chapter_times(printed: str) -> dict[str, float]:
    """From a build's log, the slowest first."""
    found = {name: float(seconds) for name, seconds in re.findall(r"Finished (\S+) in (\d+) s", printed)}
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))
