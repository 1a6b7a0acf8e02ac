import matplotlib
import pytest

import ynat
from ynat.book import lessons
from ynat.book.documents import documents


@pytest.mark.parametrize("data", ["paper", "simulated"])
@pytest.mark.parametrize("name", ["lesson-1", "lesson-2", "lesson-3", "lesson-4"])
def test_each_solution_passes_its_check_and_each_blank_fails_it(name, data, request):
    if data == "paper":
        request.getfixturevalue("real")
    teacher, student = (
        [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        for notebook in (documents()[name].notebook(), lessons.student_copy(documents()[name]))
    )
    namespace, exercises = {"data": data, "__name__": "lesson"}, 0
    with matplotlib.rc_context():
        for place in range(1, len(teacher)):
            if teacher[place] != student[place]:
                exercises += 1
                check = teacher[place + 1]
                assert "SOLUTION" not in student[place]
                assert check.endswith("passed()")
                # The blank, and an answer that runs but is wrong.
                for attempt in (
                    student[place],
                    student[place].replace("raise NotImplementedError", "return 0.123  # "),
                ):
                    scratch = dict(namespace)
                    exec(attempt, scratch)
                    with pytest.raises(
                        (NotImplementedError, AssertionError, TypeError, AttributeError, ynat.YnatError)
                    ):
                        exec(check, scratch)
            exec(teacher[place], namespace)
    assert exercises >= 5
