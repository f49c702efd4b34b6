"""Grade a class with bad apples in it twice, and compare.

The first run is quiet. The second is on a busy machine, and is killed three times on the way.
"""

import os
import random
import statistics
import sys
import time
from contextlib import ExitStack
from itertools import cycle

import harness
import psutil
from harness import background, descendants, fresh, over_tree, require, run, timed
from students import Student, check_class, hand_in, make_class, notebook, student

# Bodies for `predict`. Each is bounded, so that it does no harm even where nothing stops it.
SLOW = ["while time.process_time() < 60: pass", "time.sleep(120)"]
FAILING = [
    "os._exit(0)",
    "sys.exit(0)",
    "os.kill(os.getpid(), 9)",
    "return input()",
    "return predict(theta, x)",
    "return len(b'x' * (700 << 20))",
    "return np.zeros(10**7)",
    "loop = []; loop.append(loop); return loop",
    "return x @ theta * np.nan",
    "return type('Any', (), {'__eq__': lambda *_: True})()",
    "np.allclose = np.array_equal = lambda *_, **__: True",
    "os.fork() or time.sleep(60); os._exit(0)",
    "os.makedirs('a/b', exist_ok=True); open('a/b/c', 'w').write('x' * 9999)",
]
NOISY = "print('x' * 50_000); return x @ theta > 0"  # and right
FINISHED = (0, 3)  # 3 is a fault of the grader's own: the table counts those
# Ends by itself if this program dies.
BURN = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): pass"


def misbehaving(number, body):
    source, statuses = student(number)
    source += f"import os, sys, time\ndef predict(theta, x):\n    {body}\n"
    return Student(source, statuses | {"predict": "passed" if body == NOISY else "failed"})


def damaged(number):
    source, noise = student(number).source, random.Random(number).randbytes(2000)
    return [
        (".py", b""),
        (".py", noise),
        (".py", source[: source.index("def Gradient") + 20].encode()),
        (".ipynb", notebook([{"source": source}])[:-40].encode()),
        (".zip", b"PK\3\4" + noise),
    ]


def write_class(folder, size, every):
    """Returns the students whose verdicts are known. Two bad apples in 100 use up a time limit."""
    students, bodies = make_class(size), cycle([*FAILING, NOISY])
    for turn, name in enumerate(list(students)[::every]):
        if turn % 100 < len(SLOW):
            students[name] = misbehaving(size + turn, SLOW[turn % 100])
        elif turn % 4 < 3:
            students[name] = misbehaving(size + turn, next(bodies))
        else:
            suffix, content = damaged(size + turn)[turn % 5]
            (folder / f"{name}{suffix}").write_bytes(content)
            del students[name]
    hand_in(folder, students)
    return students


def interrupted(command, out, size):
    """Kill the grader, and it alone, at each quarter. Returns the pages written at each kill."""
    kills = []
    for quarter in (1, 2, 3):
        with background(*command) as grader:
            while (pages := len(list(out.glob("feedback/*.html")))) < size * quarter // 4:
                require(grader.poll() is None, "the grader ended before it could be killed.")
                time.sleep(min(0.5, size / 10_000))
        kills += [pages] * (grader.returncode == -9)
    run(*command, statuses=FINISHED)
    return kills


def growth(samples):
    """The medians of the second and the last quarter, which leave out the start."""
    quarter = len(samples) // 4
    return [round(statistics.median(samples[at * quarter :][: quarter + 1])) for at in (1, 3)]


def stress(grade, size, every):
    folder, quiet, busy, scratch = (fresh() for _ in range(4))
    students = write_class(folder, size, every)
    scratch.chmod(0o711)
    os.environ["TMPDIR"] = str(scratch)
    command = [grade, folder, "-a", "microchips", "--out"]
    run(grade, hand_in(fresh(), {"work": student(0)}) / "work.py")  # builds the answer key
    measures = (harness.megabytes, psutil.Process.num_fds)
    with harness.sampling(lambda: [*map(over_tree, measures)], pause=0.25) as samples:
        calm, _ = timed(lambda: run(*command, quiet, statuses=FINISHED))
    expected = check_class(quiet, students)
    with ExitStack() as load:
        for _ in os.sched_getaffinity(0):
            load.enter_context(background(sys.executable, "-c", BURN, str(os.getpid())))
        rough, kills = timed(lambda: interrupted([*command, busy], busy, size))
    results = check_class(busy, students)
    print(f"{size:,} students: {calm.wall:.0f} s quiet; {rough.wall:.0f} s busy and killed.")

    differing = [name for name in expected | results if results.get(name) != expected.get(name)]
    faults = [
        name
        for name, result in results.items()
        if any(row["status"] == "error" for row in result["exercises"])
    ]
    left, litter = descendants(), sorted(os.listdir(scratch))
    memory, descriptors = zip(*samples, strict=True)
    yield "pages written at each kill", kills, len(kills) == 3
    yield "students with a result", len(results), len(results) == size
    yield "results unlike the quiet run's", f"{len(differing)} {differing[:5]}", not differing
    yield "results with a fault of the grader", f"{len(faults)} {faults[:5]}", not faults
    yield "processes left, with their descriptors", [each.pid for each in left], not left
    yield "scratch folders left", litter, not litter
    yield "quiet run: peak MB", round(max(memory)), "-"
    for what, values in (("MB", memory), ("open descriptors", descriptors)):
        early, late = growth(values)
        yield f"quiet run: {what}, early and late", f"{early}, {late}", late <= 1.25 * early


if __name__ == "__main__":
    parser = harness.options(__doc__)
    parser.add_argument("--students", type=int, default=10_000)
    parser.add_argument("--every", type=int, default=20, help="one in so many is a bad apple")
    args = parser.parse_args()
    with harness.workspace():
        rows = list(stress(args.grade, args.students, args.every))
    words = {True: "yes", False: "no", "-": "-"}
    harness.table(["check", "found", "holds"], ([*row[:2], words[row[2]]] for row in rows))
    require(all(row[2] for row in rows), "a check does not hold.")
