"""The command and the environment that start a clean Python for the sandbox."""

import os
import sys

# numpy would start a thread for each core: slow to start, and unsafe to fork.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# What an interpreter may need in order to start. A child drops these too.
_NEEDED_TO_START = ("OPENBLAS_", "LD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT", "TMPDIR")
_LIBRARY_SETTINGS = {
    "MPLBACKEND": "agg",
    "MPL_IGNORE_SYSTEM_FONTS": "1",  # quick to start, and the same figure on every machine
    "JOBLIB_MULTIPROCESSING": "0",  # scikit-learn's n_jobs then needs no processes
    "USER": "student",  # torch asks for a name, and the list of users cannot be read
}


def command(code: str) -> list[str]:
    """Runs `code` with this process's packages, but never with modules of the current folder."""
    engine = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
    unsafe = {os.getcwd()} - {engine}
    path = [folder for folder in sys.path if os.path.isabs(folder) and folder not in unsafe]
    if engine not in path:
        path.append(engine)
    return [sys.executable, "-c", f"import gc, sys; gc.disable(); sys.path[:] = {path!a}; {code}"]


def start_environment() -> dict[str, str]:
    """It holds no secret. The fixed hash seed gives a set of strings one order in every child,
    and `open` reads UTF-8 on Windows too, as it did where the kit was made."""
    needed = {name: os.environ[name] for name in os.environ if name.startswith(_NEEDED_TO_START)}
    return needed | ONE_THREAD | {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}


def child_environment() -> dict[str, str]:
    """Libraries find their settings, and a child's own folder, which is its current one."""
    # scikit-learn sets KMP_ variables when it is imported.
    kept = [name for name in os.environ if name.startswith(("OPENBLAS_", "KMP_", "SYSTEMROOT"))]
    own_folder = dict.fromkeys(["HOME", "TMPDIR", "TEMP", "USERPROFILE"], os.curdir)
    return {name: os.environ[name] for name in kept} | own_folder | ONE_THREAD | _LIBRARY_SETTINGS


def use_child_environment() -> None:
    environment = child_environment()
    os.environ.clear()
    os.environ.update(environment)
