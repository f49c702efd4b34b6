"""Race `grade` against other graders on the same checks, taking turns, on two cores."""

import os
import sys
import time
from collections import defaultdict
from functools import partial

from harness import Time, fresh, import_numpy, median, options, run, start, table, timed, workspace
from rivals import PEERS
from students import check_class, check_report, hand_in, make_class, student

FILES = {
    "right": {},
    "half-finished": {"blank": ["J_reg", "Gradient", "predict"]},
    "named mistake": {"mistake": "penalises-bias"},
}
SLOW = ["otter-grader", "nbgrader", "pytest"]  # about a second a student, or more
HINT = "theta[0]"  # the report on the named mistake must mention it


def grade_file(grade, each):
    """The time of the whole run, and the seconds until the last function's row is out."""
    file = hand_in(fresh(), {"work": each}) / "work.py"

    def listen():
        began = time.perf_counter()
        with start(grade, file) as process:
            return [(line, time.perf_counter() - began) for line in process.stdout]

    taken, lines = timed(listen)
    report = "".join(line for line, _ in lines)
    check_report(report, each, HINT if "failed" in each.statuses.values() else "")
    return taken, max(at for line, at in lines if line.startswith("  predict "))


def grade_class(grade, students):
    folder, out = hand_in(fresh(), students), fresh()
    taken, _ = timed(lambda: run(grade, folder, "--out", out))
    check_class(out, students)
    return taken


def race(args, peers, sizes):
    """Median times by runner and work. A class's are for each student. Turn 0 only warms up."""
    times = defaultdict(list)
    for turn in range(args.repeats + 1):
        print(f"Turn {turn} of {args.repeats}", file=sys.stderr)
        if turn == 1:
            times.clear()
        for work, kind in FILES.items():
            each = student(turn, **kind)
            times["numpy", "import"].append(timed(partial(import_numpy, args.grade))[0])
            taken, shown = grade_file(args.grade, each)
            times["grade", work].append(taken)
            times["verdicts", work].append(Time(shown, 0))
            for peer in peers if turn or work == "right" else []:
                times[peer.name, work].append(peer.time({"s1": each}))
        timers = {"grade": partial(grade_class, args.grade)} | {p.name: p.time for p in peers}
        for name, timer in timers.items():
            if name == "grade" or turn == 1 or (turn and name == "pedal"):  # the others take long
                taken = timer(make_class(sizes[name]))
                times[name, "class"].append(Time(*(part / sizes[name] for part in taken)))
    return {key: median(each) for key, each in times.items()}


def targets(times, peers):
    """Wall times. Each target is the most that our time may be, as a share of the other's."""
    per_student = [peer for peer in peers if peer != "pedal"]  # nbgrader starts a kernel for each
    for title, ours, work, others, most in [
        ("one right file", "grade", "right", peers, 0.4),
        ("a half-finished file", "grade", "half-finished", peers, 0.4),
        ("a named mistake: verdicts on screen", "verdicts", "named mistake", peers, 0.5),
        ("a named mistake: training done", "grade", "named mistake", peers, 1.0),
        ("a class, against a process a student", "grade", "class", per_student, 1 / 15),
        ("a class, against Pedal's batch", "grade", "class", {"pedal"} & set(peers), 1.0),
        ("one right file", "grade", "right", ["numpy"], 2.5),
        ("one wrong file", "grade", "named mistake", ["numpy"], 5.5),
        ("a class, each student", "grade", "class", ["numpy"], 0.3),
    ]:
        walls = {name: times[name, "import" if name == "numpy" else work].wall for name in others}
        if walls:
            fastest = min(walls, key=walls.get)
            ratio = times[ours, work].wall / walls[fastest]
            other = "`import numpy`" if fastest == "numpy" else fastest
            met = "yes" if ratio <= most else "no"
            yield title, times[ours, work].wall, other, walls[fastest], ratio, most, met


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--venvs", type=os.path.abspath, required=True, help="made if missing")
    parser.add_argument("--only", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--plain", action="store_true", help="the peers' checks are not tuned")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--class-size", type=int, default=200)
    parser.add_argument("--slow-class-size", type=int, default=24, help=f"for {', '.join(SLOW)}")
    args = parser.parse_args()
    sizes = defaultdict(lambda: args.class_size)
    sizes.update(dict.fromkeys(SLOW, min(args.class_size, args.slow_class_size)))
    os.environ.pop("PLAIN", None)
    if args.plain:
        os.environ["PLAIN"] = "1"
    with workspace():
        peers = [PEERS[name](args.venvs) for name in args.only]
        times = race(args, peers, sizes)
    labels = {"grade": "grade"} | {peer.name: f"{peer.name} {peer.version}" for peer in peers}
    works = [*FILES, "class"]
    print(f"Seconds, wall (CPU). Medians of {args.repeats}; a class is timed once", end=" ")
    print(f"but for grade and Pedal. Load average: {os.getloadavg()[0]:.1f}.")
    rows = (
        [label, *("{:.3g} ({:.3g})".format(*times[name, work]) for work in works), sizes[name]]
        for name, label in labels.items()
    )
    table(["grader", *FILES, "class, a student", "class size"], rows)
    header = ["work", "grade, s", "fastest other", "its s", "ratio", "at most", "met"]
    table(header, targets(times, args.only))
