"""The lessons, as students meet them."""

import re
import textwrap

import matplotlib
import nbformat
import pytest
from answers import ANSWERS

import ynat
from ynat.book import lessons
from ynat.book.documents import documents, notebooks
from ynat.book.settings import Settings
from ynat.course.checking import WrongAnswer
from ynat.runtime.files import write_table

LESSONS = [each.name for each in notebooks() if each.part == "course"]
BLANK = re.compile(r"^    raise NotImplementedError.*", re.M)


def walk_through(name, data, at_exercise=None):
    """Run the teacher's notebook. `at_exercise` gets each exercise's name, and a way to submit an answer to it."""
    teacher, student = (
        [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        for notebook in (documents()[name].notebook(), lessons.student_copy(documents()[name]))
    )
    namespace = {"data": data, "__name__": "lesson"}
    with matplotlib.rc_context():
        for place in range(1, len(teacher)):
            if teacher[place] != student[place] and at_exercise:

                def submit(body, place=place):
                    exec(
                        BLANK.sub(lambda blank: textwrap.indent(body, "    ") or blank[0], student[place]),
                        own := dict(namespace),
                    )
                    exec(teacher[place + 1], own)

                at_exercise(re.search(r"def (\w+)", student[place])[1], submit)
            exec(teacher[place], namespace)
    return namespace


@pytest.mark.parametrize("name", LESSONS)
def test_right_answers_pass_and_wrong_ones_are_shown_with_a_hint_only_if_recognised(name, real):
    seen = []

    def at_exercise(exercise, submit):
        seen.append(exercise)
        right, *wrong = ANSWERS[exercise]
        submit(right)
        with pytest.raises(NotImplementedError):
            submit("")
        assert len(wrong) >= 3
        for body, hint in wrong:
            with pytest.raises(WrongAnswer) as caught:
                submit(body)
            shown, _, given = str(caught.value).partition("Hint: ")
            assert re.search(r"Yours: .*\n +Expected: |Your .*\d", shown, re.S), body
            assert hint in given if hint else not given, (body, given)

    walk_through(name, "paper", at_exercise)
    assert len(seen) == 6


@pytest.mark.parametrize("name", LESSONS)
def test_the_solutions_pass_on_a_class_that_ran_the_forced_experiment(name, tmp_path):
    design = ynat.assign(ynat.generate_design(2, blocks=3), forced=20, seed=2)
    players = ynat.simulate("EVPRM", 9, parameters={"beta": 6, "r0": 65, "h": 0.6}, design=design, seed=3)
    players = players.drop(columns=players.filter(regex="^true_|simulated").columns)
    write_table(players, tmp_path / "class.csv")
    found = walk_through(name, str(tmp_path / "class.csv"))
    if name == "lesson-5":
        assert found["results"]["Your data"]["p"] < 0.05 < found["results"]["Simulated taste"]["p"]
        assert found["leads"][0] < 0 < found["leads"][2]
        assert found["results"]["Simulated taste"]["lead"] > 0


@pytest.mark.parametrize("name", LESSONS)
def test_a_downloaded_lesson_stands_alone(name, monkeypatch):
    lesson = documents()[name]
    for notebook in list(lessons.versions(lesson, lesson.notebook(), Settings()).values())[1:]:
        assert not re.search(r"\]\([\w-]+\.(md|ipynb)|\{term\}", nbformat.writes(notebook))
    assert "SOLUTION" not in nbformat.writes(lessons.student_copy(lesson))

    monkeypatch.setenv("YNAT_REPOSITORY", "a-lab/ynat")
    page, student = lessons.versions(lesson, lesson.notebook(), Settings(parts="replication")).values()
    assert "teacher" not in page.cells[1].source
    assert f"colab.research.google.com/github/a-lab/ynat/blob/published-course/{name}.ipynb" in page.cells[1].source
    assert "%pip install --quiet git+https://github.com/a-lab/ynat" in student.cells[1].source
    assert "(https://a-lab.github.io/ynat/" in nbformat.writes(student)
    assert {f"{name}.ipynb", "requirements.txt"} <= set(lessons.for_the_cloud([lesson]))
