"""Race `grade` against check50 on one program, such as CS50P's coke, taking turns on two cores."""

import json
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import fresh, median, options, require, run, table, timed, workspace


def hand_in(args, size, only=None):
    """A folder for each student, and whether they are right. No two have the same syntax tree."""
    folder, students = fresh(), {}
    for number in range(size):
        is_right = number % 2 == 0 if only is None else only
        source = (args.right if is_right else args.wrong).read_text()
        (own := folder / f"s{number}").mkdir()
        (own / args.right.name).write_text(f"student = {number}\n{source}")
        students[own] = is_right
    return folder, students


def check50(args, size, only=None):
    students = hand_in(args, size, only)[1]
    path = {"PATH": f"{args.check50.parent}:{os.environ['PATH']}", "HOME": str(fresh())}

    def check(folder):
        command = args.check50, "--dev", args.checks, "-o", "json", "--output-file", "marks.json"
        run(*command, cwd=folder, env=os.environ | path, statuses=(0, 1))
        rows = json.loads((folder / "marks.json").read_text())["results"]
        return all(row["passed"] for row in rows)

    with ThreadPoolExecutor(2) as pool:
        taken, passed = timed(lambda: list(pool.map(check, students)))
    require(passed == list(students.values()), f"check50 passed {passed}")
    return taken


def grade_file(args, is_right):
    (folder,) = hand_in(args, 1, is_right)[1]
    command = args.grade, folder / args.right.name, "-a", args.assignment
    return timed(lambda: run(*command, statuses=[0 if is_right else 1]))[0]


def grade_class(args, *more):
    (folder, students), out = hand_in(args, args.class_size), fresh()
    taken, _ = timed(lambda: run(args.grade, folder, "-a", args.assignment, "--out", out, *more))
    results = map(json.loads, (out / "results.jsonl").read_text().splitlines())
    marks = {folder / each["student"]: each["score"] == each["max_score"] for each in results}
    require(marks == students, "grade gave a wrong mark")
    return taken


def race(args):
    """Rows of work, and the seconds for each student. The first turn only warms up."""
    times = defaultdict(list)
    for turn in range(args.repeats + 1):
        if turn == 1:
            times.clear()
        for work, is_right in {"a right file": True, "a wrong file": False}.items():
            times[work, "grade"].append(grade_file(args, is_right))
            times[work, "check50"].append(check50(args, 1, is_right))
        times["a class, --no-explain", "grade"].append(grade_class(args, "--no-explain"))
        times["a class", "grade"].append(grade_class(args))
    their_class = [part / args.slow_class_size for part in check50(args, args.slow_class_size)]
    for work in dict.fromkeys(work for work, _ in times):
        ours, is_class = median(times[work, "grade"]), "class" in work
        wall, cpu = (part / args.class_size for part in ours) if is_class else ours
        their_wall, their_cpu = their_class if is_class else median(times[work, "check50"])
        yield work, wall, their_wall, wall / their_wall, cpu, their_cpu, cpu / their_cpu


if __name__ == "__main__":
    parser = options(__doc__)
    for name, meaning in {
        "check50": "its command, in a virtual environment of its own",
        "checks": "the folder of check50's checks",
        "assignment": "the same problem as an assignment",
        "right": "a right file, under the name that the checks ask for",
        "wrong": "a wrong file",
    }.items():
        parser.add_argument(name, type=lambda path: Path(path).absolute(), help=meaning)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--class-size", type=int, default=200)
    parser.add_argument("--slow-class-size", type=int, default=16, help="for check50")
    arguments = parser.parse_args()
    with workspace():
        rows = list(race(arguments))
    print(f"Seconds for each student. Load average: {os.getloadavg()[0]:.1f}.")
    table(["work", "grade", "check50", "ratio", "grade, CPU", "check50, CPU", "ratio"], rows)
