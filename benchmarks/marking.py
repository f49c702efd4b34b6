"""How quickly `grade mark` opens and saves, in a class of 1,000.

    python benchmarks/marking.py [--students N]

It times the server's replies, from the command's start or from the request. Drawing the page in a
browser is not included.
"""

import json
import re
import statistics
import time
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import harness
import students

DIRECT = build_opener(ProxyHandler({}))
STARTS = 5
COMMENT = "Nearly there."


class Page:
    def __init__(self, process):
        self.address = urlsplit(process.stdout.readline().split()[-1])

    def ask(self, path, fields=None, find=""):
        body = json.dumps(fields).encode() if fields else None
        address = self.address._replace(path=path, query=f"{self.address.query}&find={find}")
        with DIRECT.open(address.geturl(), body) as reply:
            return reply.read().decode()

    def form(self, path, find=""):
        """What the page's form would send, for that student or the first that is not marked."""
        aside = re.search(r"<aside[^>]*>", self.ask(path, find=find))[0]
        data = dict(re.findall(r'data-(\w+)="(.*?)"', aside))
        about = {name: data[name] for name in ("kind", "exercise")}
        return about | {"key": data["subject"], "work_digest": data["work"], "marker": "m"}


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def time_opening(command):
    began = time.perf_counter()
    with harness.background(*command) as process:
        harness.require("submissions" in Page(process).ask("/"), "the first page is not shown.")
        return time.perf_counter() - began


def time_marking(page, path, count):
    """For each mark: saving it, and showing the next."""
    saving, showing = [], []
    form = page.form(path)
    for _ in range(count):
        saving.append(seconds(page.ask, "/mark", form | {"score": "7.5", "comment": COMMENT}))
        began = time.perf_counter()
        form = page.form(path)
        showing.append(time.perf_counter() - began)
    return saving, showing


def wait_for_rewriting(first_page):
    """The outputs are rewritten when the marker pauses."""
    while COMMENT not in first_page.read_text("utf-8"):
        time.sleep(0.01)


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--students", type=int, default=1000)
    options = parser.parse_args()
    grade, size = options.grade, options.students
    with harness.workspace() as folder:
        handed_in = students.hand_in(folder / "class", students.make_class(size))
        harness.run(grade, handed_in, "-a", "microchips", "--no-explain")
        command = [grade, "mark", "--no-browser"]
        times = {
            "yardstick: `import numpy`": [seconds(harness.import_numpy, grade) for _ in "12345"]
        }
        times["open, with no marks"] = [time_opening(command) for _ in range(STARTS)]
        with harness.background(*command) as process:
            page = Page(process)
            groups = time_marking(page, "/groups/J_reg", 4)
            times["save a group's mark"], times["show the next group"] = groups
            singles = time_marking(page, "/question/predict", size)
            times["save a student's mark"], times["show the next student"] = singles
            wait_for_rewriting(folder / "grades/feedback/s00000.html")
            times["save while every page is rewritten"], _ = time_marking(
                page, "/question/J_reg", 9
            )
            process.terminate()
            process.wait()
        results = students.check_class(folder / "grades", {}).values()
        scores = {
            row["score"] for r in results for row in r["exercises"] if row["name"] == "predict"
        }
        harness.require(scores == {7.5}, f"some marks were lost: {scores}")
        times["open, with a mark for everyone"] = [time_opening(command) for _ in range(STARTS)]
    rows = ([name, len(each), statistics.median(each), max(each)] for name, each in times.items())
    harness.table([f"{size} students", "times", "median, s", "slowest, s"], rows)


if __name__ == "__main__":
    main()
