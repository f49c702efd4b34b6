"""What the benchmarks share: a private folder, timed runs and tables. They need Linux."""

import argparse
import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parent.parent
PR_SET_CHILD_SUBREAPER = 36


class Time(NamedTuple):
    wall: float
    cpu: float


def options(description):
    parser = argparse.ArgumentParser(description=description)
    beside = Path(sys.executable).with_name("grade")
    parser.add_argument("--grade", type=os.path.abspath, default=str(beside), metavar="PATH")
    return parser


@contextmanager
def workspace():
    """Work in a temporary folder with its own cache, on two cores, with one BLAS thread."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    # Orphans become our children, so that none hides its CPU time, or that it was left behind.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        os.chmod(folder, 0o711)  # students' code may run under a second user id
        os.chdir(folder)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
        os.environ["GRADE_CACHE"] = f"{folder}/cache"
        yield Path(folder)


def fresh():
    return Path(tempfile.mkdtemp(dir=".")).resolve()


def require(holds, otherwise):
    if not holds:
        sys.exit(f"Stopped: {otherwise}")


def start(*command, **more):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, text=True, **pipes | more)


def run(*command, statuses=(0,), **more):
    process = start(*command, **more)
    output = process.communicate()[0]
    require(process.returncode in statuses, f"{command} gave {process.returncode}:\n{output}")
    return output


def descendants():
    return set(psutil.Process().children(recursive=True))


def over_tree(measure):
    """A sum over every live process that this one started, however indirectly."""
    total = 0
    for process in descendants():
        with suppress(psutil.Error):
            total += measure(process)
    return total


def megabytes(process):
    """Proportional set size, which counts the pages that forks share once."""
    try:
        return process.memory_full_info().pss / 1e6
    except psutil.AccessDenied:
        return process.memory_info().rss / 1e6


def timed(work):
    """The `Time` of work(), with the CPU time of every process below this one, and its value."""

    def cpu():
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        return ended.ru_utime + ended.ru_stime + over_tree(lambda each: sum(each.cpu_times()[:4]))

    standing, used, began = descendants(), cpu(), time.perf_counter()
    value = work()
    wall = time.perf_counter() - began
    psutil.wait_procs(set(psutil.Process().children()) - standing, timeout=5)
    return Time(wall, cpu() - used), value


def median(times):
    return Time(*map(statistics.median, zip(*times, strict=True)))


def import_numpy(grade):
    """The yardstick, in the Python that `grade` runs on."""
    return run(Path(grade).resolve().with_name("python"), "-c", "import numpy")


def table(header, rows):
    """Markdown, a row at a time. Fractional numbers get three digits."""
    print("\n| " + " | ".join(header) + " |\n" + "| --- " * len(header) + "|")
    for row in rows:
        cells = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else cell for cell in row)
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


@contextmanager
def background(*command, **more):
    with start(*command, **more) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dask_cluster(grade):
    """A scheduler and two workers on loopback. Gives its address."""
    contact = fresh() / "scheduler.json"
    program = [Path(grade).resolve().with_name("python"), "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--no-nanny", "--nthreads", "1", "--local-directory", fresh()]
    ready = f"import distributed as d; d.Client(scheduler_file='{contact}').wait_for_workers(2)"
    with ExitStack() as cluster:
        for words in (["scheduler", "--port", "0"], worker, worker):
            words = [*program, *words, *local, "--scheduler-file", contact]
            cluster.enter_context(background(*words, stdout=subprocess.DEVNULL))
        run("timeout", "60", program[0], "-c", ready)
        yield json.loads(contact.read_text())["address"]


@contextmanager
def sampling(measure, pause=None):
    """A list of measure()'s values. By default the pause grows from 5 ms to half a second."""
    samples, done = [], threading.Event()

    def sample():
        while True:
            samples.append(measure())
            if done.wait(pause or min(0.5, 0.005 + len(samples) / 2000)):
                return

    with ThreadPoolExecutor(1) as thread:
        sampled = thread.submit(sample)
        try:
            yield samples
        finally:
            done.set()
        sampled.result()  # raises what measure() raised
