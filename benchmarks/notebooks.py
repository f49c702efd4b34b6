"""Grade the sample courses of Otter and nbgrader, compare the marks, and race `otter run`.

Give checkouts of ucbds-infra/otter-grader and jupyter/nbgrader. Each part runs only if its
options are given.
"""

import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import Time, fresh, median, options, require, run, table, timed, workspace


def new_assignment(grade, *notebooks):
    folder = fresh() / "hw"
    run(grade, "new", folder, *(part for each in notebooks for part in ("--from", each)))
    return folder


def scores(result):
    rows = (row for row in result["exercises"] if row.get("answer") is None)
    return {row["name"]: round(row["score"], 6) for row in rows}


def grade_class(grade, assignment, folder, *more):
    out = fresh()
    run(grade, folder, "-a", assignment, "--out", out, *more, statuses=(0, 1))
    results = map(json.loads, (out / "results.jsonl").read_text("utf-8").splitlines())
    return {result["student"]: scores(result) for result in results}


def grade_file(grade, assignment, file):
    return scores(json.loads(run(grade, file, "-a", assignment, "--json", statuses=(0, 1))))


def compare(title, wanted, got):
    def listed(marks):
        return " ".join(f"{each:.3g}" for each in marks.values())

    rows = (
        (name, listed(marks), listed(got[name]), "yes" if got[name] == marks else "NO")
        for name, marks in wanted.items()
    )
    table([title, "published", "grade", "the same"], rows)


def tutorial_marks(checkout):
    text = (checkout / "docs/tutorial.rst").read_text("utf-8")
    rows = re.findall(r"(\w+)\.ipynb,([\d.]+),([\d.]+),([\d.]+)", text)
    return {
        f"demo-{name}": {f"q{n}": round(float(mark), 6) for n, mark in enumerate(marks, 1)}
        for name, *marks in rows
    }


def autograded_marks(folder):
    """nbgrader gives a test cell its points unless its output is an error."""
    marks = {}
    for notebook in sorted(folder.glob("*.ipynb")):
        for cell in json.loads(notebook.read_bytes())["cells"]:
            about = cell["metadata"].get("nbgrader", {})
            if about.get("grade") and not about["solution"]:
                failed = any(each["output_type"] == "error" for each in cell["outputs"])
                marks[about["grade_id"]] = 0 if failed else about["points"]
    return marks


def ps1(args):
    guide = args.nbgrader / "nbgrader/docs/source/user_guide"
    assignment = new_assignment(args.grade, *sorted(guide.glob("source/ps1/*.ipynb")))
    wanted = {each.parent.name: autograded_marks(each) for each in guide.glob("autograded/*/ps1")}
    compare("nbgrader's ps1", wanted, grade_class(args.grade, assignment, guide / "submitted"))


def filled_lab(args, notebook):
    """The lab as its own submission, and again with every answer left out."""
    assignment = new_assignment(args.grade, notebook)
    taken, filled = timed(partial(grade_file, args.grade, assignment, notebook))
    run(args.grade, "template", assignment, "--notebook", cwd=(blank := fresh()))
    empty = grade_file(args.grade, assignment, next(blank.glob("*.ipynb")))
    return notebook.name, len(filled), sum(filled.values()), sum(empty.values()), taken.cpu


def different_students(submissions, size):
    """Copies of the submissions, each with a statement of its own so that none is graded once."""
    folder, originals = fresh(), {}
    for number in range(size):
        original = submissions[number % len(submissions)]
        notebook = json.loads(original.read_bytes())
        first = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
        first["source"] = f"student_number = {number}\n" + "".join(first["source"])
        (folder / f"s{number:03}.ipynb").write_text(json.dumps(notebook))
        originals[f"s{number:03}"] = original.stem
    return folder, originals


def otter_runner(args, tutorial):
    """Its fastest set-up: no PDFs, which need LaTeX."""
    kit = fresh()
    source = json.loads((tutorial / "demo.ipynb").read_bytes())
    source["cells"][0]["source"] = "# ASSIGNMENT CONFIG\ngenerate: true"
    (kit / "demo.ipynb").write_text(json.dumps(source))
    env = os.environ | {"PATH": f"{args.otter_command.parent}{os.pathsep}{os.environ['PATH']}"}
    run(args.otter_command, "assign", "demo.ipynb", "dist", "--no-run-tests", cwd=kit, env=env)
    [autograder] = kit.glob("dist/autograder/*.zip")

    def otter_run(file):
        shutil.copy(file, out := fresh())
        run(args.otter_command, "run", file.name, "-a", autograder, cwd=out, env=env)
        rows = json.loads((out / "results.json").read_bytes())["tests"]
        return {row["name"]: round(row["score"], 6) for row in rows if "score" in row}

    return otter_run


def race(args, tutorial, assignment, wanted):
    """Each timed run must give the marks `wanted`."""
    submissions = sorted(tutorial.glob("submissions/ipynbs/*.ipynb"))
    otter_run, right = (
        otter_runner(args, tutorial),
        tutorial / "submissions/ipynbs/demo-passesAll.ipynb",
    )
    ours, theirs = [], []
    for _ in range(args.repeats + 1):  # the first turn warms up
        taken, marks = timed(partial(grade_file, args.grade, assignment, right))
        require(marks == wanted[right.stem], f"grade gave {marks}.")
        ours.append(taken)
        taken, marks = timed(partial(otter_run, right))
        require(marks["q1"] == marks["q2"] == 1, f"Otter gave {marks}.")
        theirs.append(taken)
    rows = [("one student", median(ours[1:]), median(theirs[1:]))]
    with ThreadPoolExecutor(2) as pool:
        taken, own = timed(lambda: list(pool.map(otter_run, submissions)))
    table(
        ["Otter, today", "q1", "q2", "q3"],
        [(file.stem, *each.values()) for file, each in zip(submissions, own, strict=True)],
    )
    otter_each = Time(*(each / len(submissions) for each in taken))
    folder, originals = different_students(submissions, args.size)
    for title, more in [("a class, each", ["--no-explain"]), ("the same, explained", [])]:
        taken, marks = timed(partial(grade_class, args.grade, assignment, folder, *more))
        require(marks == {name: wanted[each] for name, each in originals.items()}, "marks differ.")
        rows.append((title, Time(*(each / args.size for each in taken)), otter_each))
    table(
        ["seconds", "grade", "otter run", "ratio", "grade, CPU", "otter run, CPU", "ratio"],
        [(t, a.wall, b.wall, a.wall / b.wall, a.cpu, b.cpu, a.cpu / b.cpu) for t, a, b in rows],
    )


def otter_tutorial(args):
    tutorial, wanted = args.otter / "docs/tutorial", tutorial_marks(args.otter)
    assignment = new_assignment(args.grade, tutorial / "demo.ipynb")
    for form in ("ipynbs", "zips"):
        got = grade_class(args.grade, assignment, tutorial / "submissions" / form)
        compare(f"Otter's tutorial, {form}", wanted, got)
    if args.otter_command:
        race(args, tutorial, assignment, got)


def main():
    def path(text):
        return Path(os.path.abspath(text))

    parser = options(__doc__)
    parser.add_argument("--otter", type=path, metavar="CHECKOUT")
    parser.add_argument("--otter-command", type=path, metavar="PATH", help="an installed `otter`")
    parser.add_argument("--nbgrader", type=path, metavar="CHECKOUT")
    parser.add_argument("--lab", type=path, action="append", help="an Otter handout, filled in")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--size", type=int, default=120, help="of the class")
    args = parser.parse_args()
    with workspace():
        if args.otter:
            otter_tutorial(args)
        if args.nbgrader:
            ps1(args)
        if args.lab:
            header = ["lab", "questions", "points, filled in", "points, blank", "CPU seconds"]
            table(header, (filled_lab(args, each) for each in args.lab))


if __name__ == "__main__":
    main()
