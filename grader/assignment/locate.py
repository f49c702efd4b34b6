"""Find the assignment that a user names, or that a submission is meant for."""

from functools import cache
from pathlib import Path

from grader.assignment.draft import AUTHOR_FILES
from grader.assignment.kit_file import is_kit
from grader.assignment.loading import load_draft, read_sources
from grader.errors import InputError
from grader.files import REFERENCE


def built_in() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(REFERENCE.glob("*/checks.py"))}


def locate(name_or_path: str) -> Path:
    """A built-in's name always means the built-in; ./NAME means a folder of that name."""
    folder = built_in().get(name_or_path) or Path(name_or_path)
    if not folder.is_dir():
        raise InputError(
            f"There is no assignment `{name_or_path}`. Give the folder of an assignment or a kit "
            f"(unzip it first), or one of: {', '.join(built_in())}."
        )
    # The reference may be a package, or a program or notebook of another name.
    others = (path for ending in ("*.py", "*.ipynb", "solution") for path in folder.glob(ending))
    has_other_source = is_kit(folder) or any(path.name not in AUTHOR_FILES for path in others)
    for needed in ["checks.py"] if has_other_source else ["checks.py", "solution.py"]:
        if not (folder / needed).is_file():
            raise InputError(
                f"{folder} has no {needed}, so it is no assignment. "
                "`grade new FOLDER --from solution.py` starts one."
            )
    return folder


def choose(name_or_path: str | None, names: set[str]) -> Path:
    """For one's own work: the assignment named, else the kit here, else the built-in that fits."""
    if name_or_path or is_kit(Path()):
        return locate(name_or_path or ".")
    return recognise(names)


def recognise(names: set[str]) -> Path:
    """The one built-in assignment whose own functions are among these names."""
    accepted = {folder: _accepted_names(folder) for folder in built_in().values()}
    defined = {
        folder: sum(bool(forms & names) for forms in exercises)
        for folder, exercises in accepted.items()
    }
    first, *others = sorted(defined, key=lambda folder: -defined[folder])
    # One more than a rival has may be a stray helper, unless the rival has next to nothing.
    rival = max((defined[folder] for folder in others), default=0)
    if defined[first] > rival and (rival <= 1 or defined[first] > 2 * rival):
        return first
    options = " or ".join(f"-a {name}" for name in built_in())
    reason = "functions of more than one assignment" if rival > 1 else "too few known functions"
    raise InputError(
        f"Cannot tell which assignment this is: it defines {reason}. "
        f"Add {options}, or -a FOLDER for your course's own."
    )


@cache
def _accepted_names(folder: Path) -> list[set[str]]:
    draft = load_draft(folder, read_sources(folder, ["checks.py"]))
    return [{each.name, *each.aliases, *each.part_of} for each in draft.exercises.values()]
