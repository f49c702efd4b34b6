"""Time each other way of using `grade`, with the peak memory of its whole process tree.

A way is a generator. It sets up, then yields a title and a function that does the work once and
returns a check of the marks, which is run off the clock.
"""

import base64
import os
import random
from functools import partial
from pathlib import Path

import harness
from harness import ROOT, background, fresh, require, run, timed
from students import Student, check_class, check_report, hand_in, make_class, notebook, student

RIGHT, WRONG = student(1), student(1, "penalises-bias")
LONG = 10  # seconds; a run this long is not repeated, and sampling it costs next to nothing


def grade_file(each, *words, text=None, suffix=".py", **variables):
    file = fresh() / f"work{suffix}"
    file.write_text(text or each.source)

    def work(**more):
        env = os.environ | variables | more
        return partial(check_report, run(args.grade, file, *words, statuses=(0, 1), env=env), each)

    return work


def grade_class(size, *words, out=None):
    students = make_class(size)
    folder = hand_in(fresh(), students)

    def work():
        results = out or fresh()
        run(args.grade, folder, "--out", results, *words)
        return partial(check_class, results, students)

    return work


def command(*words, says=""):
    def work():
        output = run(args.grade, *words)
        return partial(require, says in output, f"{words} should say {says!r}:\n{output}")

    return work


def plain():
    yield "a right file", grade_file(RIGHT)
    yield "a named mistake", grade_file(WRONG)


def first_run():
    work = grade_file(RIGHT)
    yield "first run, no cache", lambda: work(GRADE_CACHE=str(fresh()))


def kit():
    folder = fresh() / "kit"
    run(args.grade, "pack", "microchips", "--for", "students", "--out", folder)
    yield "a kit, right", grade_file(RIGHT, "-a", folder)
    yield "a kit, wrong", grade_file(WRONG, "-a", folder)


def notebooks():
    image = base64.b64encode(random.Random(0).randbytes(75_000)).decode()
    plot = {"output_type": "display_data", "metadata": {}, "data": {"image/png": image}}
    code = [{"source": part} for part in RIGHT.source.split("\n\n\n")]
    for size in (2, 20):
        plots = [{"source": "%matplotlib inline\nplt.plot(x, y)", "outputs": [plot]}] * 10 * size
        text = notebook(code + plots)
        yield f"a {size} MB notebook", grade_file(RIGHT, text=text, suffix=".ipynb")


def scripts():
    block = "def try_{0}(x):\n    return sigmoid(x) * {0}\nv{0} = try_{0}(np.ones(3))\nprint(v{0})"
    for size in (500, 5000):
        text = RIGHT.source + "\n\n".join(map(block.format, range(size // 5)))
        yield f"a {size:,}-line script", grade_file(RIGHT, text=text)


def imports():
    for package, body in {
        "pandas": "import pandas as pd\ndef predict(theta, x): return pd.Series(x @ theta) > 0",
        "scipy": "from scipy.special import expit\ndef sigmoid(z): return expit(z)",
    }.items():
        yield f"needs {package}", grade_file(RIGHT, text=RIGHT.source + body)


def loops():
    yield "loops, right", grade_file(student(1, loops=True))
    yield "loops, wrong", grade_file(student(1, "penalises-bias", loops=True))


def unnamed():
    yield "no name, one edit from right", grade_file(student(1, "plus-label"))
    hopeless = "def J_reg(theta, x, y, lambdaa): return np.abs(x @ theta - y).max() + lambdaa"
    yield "no name, far from right", grade_file(WRONG, text=RIGHT.source + hopeless)


def loans():
    source = (ROOT / "reference/loans/solution.py").read_text()
    yield "loans, right", grade_file(Student(source, {"train": "passed"}))
    source += "def calc_error(y_pred, y_label): return np.mean((y_pred - y_label) ** 2)"
    yield "loans, wrong", grade_file(Student(source, {"calc_error": "failed"}))


def spawn():
    yield "spawn, right", grade_file(RIGHT, GRADE_START="spawn")
    yield "spawn, wrong", grade_file(WRONG, GRADE_START="spawn")


def watch():
    folder, numbers = hand_in(fresh(), {"work": RIGHT}), iter(range(2, 10**6))

    def report():
        lines = []
        while not (line := process.stdout.readline()).startswith("Watching"):
            require(line, f"--watch ended:\n{''.join(lines)}")
            lines.append(line)
        return "".join(lines)

    def save(mistake):
        hand_in(folder, {"work": (each := student(next(numbers), mistake))})
        return partial(check_report, report(), each)

    with background(args.grade, folder / "work.py", "--watch") as process:
        report()
        yield "`--watch`, save to report, right", partial(save, None)
        yield "`--watch`, save to report, wrong", partial(save, "penalises-bias")


def verify():
    for name in ("microchips", "loans"):
        yield f"`verify {name}`", command("verify", name)


def export():
    for size in (args.class_size // 10, args.class_size):
        grade_class(size, out=(out := fresh()))()()
        head = "Student,ID,SIS User ID,SIS Login ID,Section,HW (1)\nPoints Possible,,,,,100\n"
        rows = (f"Student {n},{n + 1},,{name},A,\n" for n, name in enumerate(make_class(size)))
        Path("roster.csv").write_text(head + "".join(rows))
        words = ["export", out, "--to", "canvas", "--roster", "roster.csv"]
        yield f"`export`, {size:,} students", command(*words, says=f"{size} mark")


def dask():
    with harness.dask_cluster(args.grade) as address:
        for size in (args.class_size // 10, args.class_size):
            yield f"Dask, {size:,} students", grade_class(size, "--scheduler", address)


def usage():
    yield "`--help`", command("--help", says="Usage")


def classes():
    for size in (args.class_size, 10 * args.class_size):
        yield f"a class of {size:,}", grade_class(size)


def rerun():
    work = grade_class(args.class_size, out=fresh())
    work()()
    yield f"a class of {args.class_size:,} again, unchanged", work


def measure(title, work):
    """Sampling memory takes time, so it is done in the run that warms up."""

    def once():
        taken, check = timed(work)
        check()
        return taken

    with harness.sampling(partial(harness.over_tree, harness.megabytes)) as memory:
        first = once()
    taken = first if first.wall > LONG else harness.median(once() for _ in range(args.repeats))
    numpy = harness.median(timed(partial(harness.import_numpy, args.grade))[0] for _ in range(5))
    return title, *taken, round(max(memory)), taken.wall / numpy.wall


if __name__ == "__main__":
    files = [plain, first_run, kit, notebooks, scripts, imports, loops, unnamed, loans, spawn]
    others = [watch, verify, export, dask, usage, classes, rerun]
    ways = {way.__name__: way for way in files + others}
    parser = harness.options(__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=ways, default=list(ways))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--class-size", type=int, default=1000, help="at least 20")
    args = parser.parse_args()
    with harness.workspace():
        for _, work in [*plain(), *loans()]:  # the answer keys
            work()()
        rows = (measure(*each) for name in args.only for each in ways[name]())
        harness.table(["way in", "wall, s", "CPU, s", "peak MB", "wall / `import numpy`"], rows)
