"""Which of a student's own data files their code gets."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Iterator

from grader.submission.limits import is_junk
from grader.submission.module import Step
from grader.submission.program import Work
from grader.submission.source import is_code


def named_data_files(work: Work, steps: list[Step]) -> dict[str, bytes]:
    """The files whose name stands in a string of these steps, under the paths that may open them:
    as it is written, and as it lies beside the script."""
    by_name: dict[str, list[str]] = defaultdict(list)
    for path in work.files:
        if not is_code(path):
            by_name[posixpath.basename(path)].append(path)
    found = {}
    for step in steps if by_name else ():
        folder = step.module.source.path[: step.module.source.path.rfind("/") + 1]
        for written in _paths_in(step):
            for path in by_name.get(posixpath.basename(written), []):
                found[path.removeprefix(folder)] = work.files[path]
                if not is_junk(written) and "\0" not in written:
                    found.setdefault(written, work.files[path])
    return found


def _paths_in(step: Step) -> Iterator[str]:
    for node in ast.walk(step.node) if not step.parent else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield posixpath.normpath(node.value)
