"""Someone at the keyboard. The page's clock is ours, so phases keep their true lengths and take no time."""

import os
import shutil
import tempfile
from pathlib import Path

KEYS = {"L": "c", "D": "v", "R": "b"}
DOWNLOADS = tempfile.TemporaryDirectory()


def downloaded():
    whole = (path for path in Path(DOWNLOADS.name).iterdir() if path.suffix not in (".part", ".crdownload"))
    return {path for path in whole if path.stat().st_size}


class Player:
    def __init__(self, context, address):
        self.page, self.errors = context.new_page(), []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.set_default_timeout(5000)
        if not hasattr(context, "has_our_clock"):
            context.has_our_clock = True
            context.clock.install(time=0)
            context.clock.pause_at(10)
        self.page.goto(address)

    def wait(self, milliseconds):
        self.page.clock.run_for(milliseconds)

    @property
    def phase(self):
        return self.page.locator(".ynat-board").get_attribute("data-phase")

    @property
    def text(self):
        return self.page.inner_text("body")

    def look(self, name):
        """Set YNAT_SCREENSHOTS to a folder to see each phase."""
        if folder := os.environ.get("YNAT_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png")

    def see(self, expected):
        """Wait for a page, and for as long as it ignores taps."""
        self.page.get_by_text(expected).first.wait_for()
        self.wait(500)
        self.look(f"read {expected}")

    def read(self, expected):
        self.see(expected)
        self.page.keyboard.press("Space")

    def click(self, label):
        self.see(label)
        self.page.get_by_role("button", name=label).click()

    def answer(self, *options):
        self.see("What earns the highest reward?")
        for option in options:
            self.page.get_by_label(option).check()
        self.page.get_by_role("button").click()

    def download(self, action, into=None):
        """The file that `action` saves. Playwright hears nothing of Firefox's, so this watches the folder."""
        before = downloaded()
        action()
        for _ in range(100):
            if new := downloaded() - before:
                (path,) = new
                return Path(shutil.copy(path, into / f"{path.stem}.csv")) if into else path
            self.page.wait_for_timeout(50)
        raise AssertionError("Nothing was downloaded.")

    def press(self, moves):
        for move in moves:
            self.page.keyboard.press(KEYS[move])

    def trial(self, moves, thinking=100, feedback=4000):
        assert self.phase == "start"
        self.wait(1000 + thinking)
        self.press(moves)
        assert self.phase == "feedback"
        self.wait(feedback)

    def warm_up(self):
        self.click("I agree")
        self.train()

    def train(self):
        self.read("Welcome!")
        for stage in (
            "You start in the centre",
            "Each field holds",
            "has a goal",
            "Four fields are grey",
            "In some blocks",
        ):
            self.read(stage)
            self.look(f"training {stage}")
            for _ in range(3):
                self.trial("RDRL", thinking=60_000, feedback=2000)
        self.answer("A sum of points", "I may take it")
        for block in (1, 2):
            self.read(f"Practice block {block}")
            for _ in range(3):
                self.trial("LDDL", thinking=9900)
        self.read("The practice is over")

    def skip_warm_up(self):
        """As if it had been played: only the count of finished steps changes."""
        self.see("I agree")
        self.page.evaluate("""() => {
            const key = Object.keys(localStorage).find((each) => JSON.parse(localStorage[each])?.done === 0);
            const done = 5 + [...PLAN.training, ...PLAN.practice].reduce((sum, each) => sum + 1 + each.length, 0);
            localStorage[key] = JSON.stringify({ ...JSON.parse(localStorage[key]), done });
        }""")
        self.page.reload()
        self.read("Welcome back")

    def block(self, number, sequences, last_feedback=4000):
        self.read(f"Block {number} of")
        for place, moves in enumerate(sequences, 1):
            self.trial(moves, feedback=last_feedback if place == len(sequences) else 4000)
