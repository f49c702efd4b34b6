"""Marks come before explanations, and identical work is judged once."""

import json
import sys

import pytest
from classes import RIGHT, WRONG, Course
from msgspec.structs import replace

from grader.classroom.pool import on_this_machine
from grader.cli import classroom
from grader.report import page

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs confinement and fork")

CRASH = RIGHT.replace("2 * n", "n + None")


@pytest.fixture
def course(tmp_path, monkeypatch):
    """Notes whom the workers judge in each pass. `alter` may change a result on its way back."""
    course = Course(tmp_path)
    course.judged, course.alter = {False: [], True: []}, lambda job, result: result
    course.rows = {}

    def workers(job, next_task):
        for task, result in on_this_machine(2, job, next_task):
            course.judged[job.explain].append(task.work.student)
            course.rows[task.work.student] = task.rows
            yield task, course.alter(job, result)

    monkeypatch.setattr(classroom, "_workers", lambda _: workers)
    return course


def test_the_same_syntax_tree_is_judged_once_and_quoted_from_each_file(course):
    spaced = "# Mine\n\n" + CRASH.replace("n + None", "(n+None)  # private remark")
    course.hand_in(s1=spaced, s2=CRASH, s3=CRASH, s4=RIGHT, s5=RIGHT + "# done\n")
    course.grade(explain=True)
    assert sorted(course.judged[False]) == ["s1", "s4"] and course.judged[True] == ["s1"]
    shared = course.results()["s2"]
    row = shared["exercises"][0]
    assert (row["file"], row["line"], row["code"]) == ("s2.py", 2, "return n + None")
    assert "private" not in (course.out / "feedback/s2.html").read_text("utf-8")

    for other in ("s1", "s3", "s4", "s5"):
        (course.folder / f"{other}.py").unlink()
    course.out = course.root / "alone"
    course.grade(explain=True)
    assert course.results()["s2"]["exercises"] == shared["exercises"]


def test_each_distinct_function_is_explained_once_on_each_students_own_line(course):
    double, negate = CRASH.split("\n\n\n")
    other_negate = "def negate(n):\n    return 0 - n\n"
    cells = [{"cell_type": "code", "source": text} for text in (other_negate, f"# Mine\n{double}")]
    (course.folder / "s3.ipynb").write_text(json.dumps({"cells": cells}))
    course.hand_in(s1=f"{double}  # private remark\n{negate}", s2=f"{other_negate}\n{double}")
    course.hand_in(s4=f"{double}\n{negate.replace('-n', 'n')}", s5=WRONG)

    def reword(job, result):
        rows = [replace(row, advice=f"From {result.student[1]}") for row in result.exercises]
        return replace(result, exercises=rows) if job.explain else result

    course.alter = reword
    course.grade(explain=True)
    assert len(course.judged[False]) == 5 and sorted(course.judged[True]) == ["s1", "s4", "s5"]
    assert course.rows["s4"] == ["negate"]
    rows = {student: result["exercises"][0] for student, result in course.results().items()}
    assert [row["advice"][-1] for row in rows.values()] == list("11115")
    places = [(row["file"], row["cell"], row["line"], row["code"]) for row in rows.values()]
    assert places[1:3] == [
        ("s2.py", None, 5, "return n + None"),
        ("s3.ipynb", 2, 3, "return n + None"),
    ]


@pytest.mark.parametrize("words", ["Look at line 2.", "`f(n,  # mine`", "It is in s1.py."])
def test_words_that_fit_only_one_student_are_not_shared(course, words):
    def reword(job, result):
        rows = [replace(row, message=words) for row in result.exercises]
        return replace(result, exercises=rows) if job.explain and result.student == "s1" else result

    course.hand_in(s1=CRASH, s2=CRASH.replace("-n", "0 - n"))
    course.alter = reword
    course.grade(explain=True)
    assert course.judged[True] == ["s1", "s2"]
    assert course.results()["s2"]["exercises"][0]["message"] != words


def test_what_could_change_a_verdict_is_judged_apart(course):
    sees_itself = RIGHT + "NAME = __file__\n"
    course.hand_in(a1=sees_itself, a2=sees_itself, random=RIGHT, c1=RIGHT)
    for student, data in [("d1", "1"), ("d2", "2")]:
        (course.folder / student).mkdir()
        (course.folder / student / "hw.py").write_text(RIGHT)
        (course.folder / student / "data.txt").write_text(data)
    course.grade()
    assert len(course.judged[False]) == 6


def test_a_comment_counts_where_the_authors_tests_read_the_source(course):
    commented = RIGHT.replace("2 * n", "2 * n  # twice")
    (course.assignment / "solution.py").write_text(commented)
    (course.assignment / "checks.py").write_text(
        "from grader.assignment.suites.declaring import tests\ntests('test_style.py', points=10)"
    )
    (course.assignment / "test_style.py").write_text(
        "import inspect\nfrom solution import double\n"
        "def test_comment():\n    assert '#' in inspect.getsource(double)\n"
    )
    course.hand_in(s1=commented, s2=RIGHT)
    course.grade()
    assert [row["score"] for row in course.grades().values()] == ["10", "0"]


def test_a_page_is_made_once(course, monkeypatch):
    made = []
    monkeypatch.setattr(page, "student_page", lambda result, _: made.append(result.student) or "")
    course.hand_in(s1=RIGHT, s2=WRONG)
    course.grade()
    course.grade()
    assert sorted(made) == ["s1", "s2"]


def test_a_fault_of_the_machine_is_not_shared(course):
    def break_first(job, result):
        rows = [replace(row, status="error", score=0) for row in result.exercises]
        return replace(result, exercises=rows) if result.student == "s1" else result

    course.hand_in(s1=RIGHT, s2=RIGHT, s3=RIGHT)
    course.alter = break_first
    assert course.grade() == 3
    assert [row["score"] for row in course.grades().values()] == ["", "10", "10"]


def test_explaining_comes_last_and_changes_no_score(course):
    def interrupt(job, result):
        if job.explain:
            assert len(course.grades()) == len(course.pages()) == 3
            raise KeyboardInterrupt
        return result

    def reword(job, result):
        rows = [replace(row, message="Explained") for row in result.exercises]
        if result.student == "s3":
            rows = [replace(row, score=row.max_score) for row in rows]
        return replace(result, exercises=rows)

    course.hand_in(s1=RIGHT, s2=WRONG, s3=CRASH)
    course.alter = interrupt
    with pytest.raises(KeyboardInterrupt):
        course.grade(explain=True, junit=course.root / "junit.xml")
    marks = course.grades()
    assert (course.root / "junit.xml").exists()

    course.alter, course.judged = reword, {False: [], True: []}
    for _ in range(2):
        course.grade(explain=True)
    assert course.judged[False] == [] and sorted(course.judged[True]) == ["s2", "s3"]
    assert course.grades() == marks
    assert "Explained" in (course.out / "feedback/s2.html").read_text("utf-8")
    assert course.results()["s2"]["exercises"][0]["message"] == "Explained"
