"""The computed parts of the front page."""

import numpy as np
from IPython.display import HTML, display
from matplotlib.figure import Figure

from ynat import task
from ynat.book import style
from ynat.book.board import draw_board
from ynat.book.documents import documents
from ynat.book.execute import executed, records_of
from ynat.book.records import record_of
from ynat.book.report import Report
from ynat.book.study import Study
from ynat.book.words import counted
from ynat.choices import Schedule

_PICTURE = "image/png"


class FrontPage(Report):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._scorecard = record_of(executed(documents()["scorecard"], study))["summary"]
        self.counts: dict[str, int] = self._scorecard["counts"]
        self._is_interpreted = documents()["index"].is_interpreted(study.settings)

    def show_task(self) -> None:
        schedule = Schedule.of(self.study.free_design)
        offer = schedule.features()
        best = offer["reward"].argmax(axis=1)
        # A best path that is not the grey one, and is easy to follow.
        trial = int(np.lexsort([-offer["reward"].max(axis=1), task.KEY_CHANGES[best], best == schedule.das_index])[0])
        figure = Figure(figsize=(1.9, 2.05))
        draw_board(axis := figure.subplots(), schedule, trial, task.SEQUENCES[best[trial]])
        axis.set_title(f"Target: {schedule.goal[trial]}".replace("-", "−"), loc="center")
        style.show(figure, "A 5 by 5 grid of numbered circles, with arrows for a path of four steps from the centre.")

    def show_answer(self) -> None:
        """Where no paragraph was written about these results, the computed ones come first."""
        if not self._is_interpreted:
            self._show_summary()
        if "beyond" in self.study.settings.parts.split(","):
            cells = executed(documents()["answer"], self.study).cells
            cell = next(cell for cell in cells if cell.metadata.get("figure") == "answer")
            picture, metadata = cell.outputs[0].data[_PICTURE], cell.outputs[0].metadata
            display({_PICTURE: picture}, raw=True, metadata={**metadata, "alt": cell.metadata.alt})

    def show_details(self) -> None:
        if self._is_interpreted:
            self._show_summary()

    def _show_summary(self) -> None:
        study, replication = self.study, records_of("replication", self.study)
        whose = "the authors’ data" if study.is_paper else "simulated data" if study.is_simulated else "new data"
        who = f"This build analyses {whose}, with {counted(len(study.participants), 'participant')}."
        self.say(who, replication["comparison"]["summary"]["headline"])
        if answer := replication.get("groups", {}).get("summary"):
            self.say("**[Your question.](groups.ipynb)**", answer["headline"])
        if answer := records_of("planning", study).get("causal", {}).get("summary"):
            self.say("**[Your experiment.](causal.ipynb)**", answer["headline"])
        display(HTML(self._scorecard["overview"]))
