"""Someone at the keyboard. The page's clock is ours, so phases keep their true lengths and take no time."""

import os
from pathlib import Path

KEYS = {"L": "c", "D": "v", "R": "b"}


class Player:
    def __init__(self, context, address):
        self.page, self.errors = context.new_page(), []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.set_default_timeout(5000)
        self.page.clock.install(time=0)
        self.page.clock.pause_at(10)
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

    def read(self, expected):
        self.page.get_by_text(expected).wait_for()
        self.look(f"read {expected}")
        self.page.keyboard.press("Space")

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
        for block in (1, 2):
            self.read(f"Practice block {block}")
            for _ in range(3):
                self.trial("LDDL", thinking=9900)
        self.read("The practice is over")
