"""Start an assignment from an annotated solution."""

import ast
import filecmp
import inspect
import re
import shutil
import tempfile
import textwrap
from pathlib import Path

from grader.assignment.loading import read_sources
from grader.assignment.reference import Reference, authors_setting, object_in
from grader.assignment.store import KIT_KEY, open_assignment
from grader.authoring.probing import Findings, Probe
from grader.authoring.template import Outline, script
from grader.errors import GradeError, InputError
from grader.sandbox.protocol import Answer

POINTS = 10
_HEAD = '"""What is graded. Refine it, then run `grade verify` on this folder."""'
_API = ["choice", "data_files", "exercise", "floats", "integers", "labels", "provided"]
_LIBRARIES = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "st": "from hypothesis import strategies as st",
}
_PLACEHOLDERS = {
    "dataframe": 'floats("m 2").map(lambda a: pd.DataFrame(a, columns=["a", "b"]))',
    "dict": 'st.dictionaries(st.text("abc"), st.integers(0, 9))',
    "list": "st.lists(st.integers(0, 9))",
    "": "st.integers(0, 9)",
}
_ANY_ORDER = """\n\n
@{0}.compare
def {0}_in_any_order(got, expected):  # the order of a set is chance
    assert sorted(got) == sorted(expected), "The items are wrong; their order does not matter."
"""


class Scaffold:
    """The text of a first checks.py. `graded` and `left` say what it covers, and what not."""

    def __init__(self, solution: Path) -> None:
        self.solution = solution
        self.source = read_sources(solution.parent, [solution.name])[solution.name]
        self.outline = Outline(self.source, str(solution))
        self.graded: list[str] = []
        self.left: dict[str, str] = {}
        self.files = self._data_files()

    def write(self, folder: Path) -> None:
        """The folder appears only once it is known to grade."""
        for name in ("solution.py", *self.files, "checks.py", KIT_KEY):
            source = self.solution if name == "solution.py" else self.solution.parent / name
            is_ours = name in ("solution.py", *self.files)
            if (path := folder / name).exists() and not (is_ours and filecmp.cmp(path, source)):
                raise InputError(f"{path} is already there, and is kept. Choose another folder.")
        with tempfile.TemporaryDirectory() as temporary:
            stage = Path(temporary).resolve() / folder.resolve().name
            for name in self.files:
                (stage / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.solution.parent / name, stage / name)
            stage.mkdir(exist_ok=True)
            shutil.copyfile(self.solution, stage / "solution.py")
            try:
                (stage / "checks.py").write_text(self._checks(stage), encoding="utf-8")
                if self.graded:
                    script(stage)
                    open_assignment(stage)
            except GradeError as error:
                message = str(error).replace(str(stage / "solution.py"), str(self.solution))
                raise GradeError(message.replace(str(stage), str(folder))) from error
            for path in sorted(stage.rglob("*")):
                if path.is_file() and not (target := folder / path.relative_to(stage)).exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, target)

    def _checks(self, stage: Path) -> str:
        public = {
            name: node
            for name, node in self.outline.homes.items()
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
            and not (name.startswith(("_", "test_")) or name == "main" or _is_exception(node))
        }
        if not public:
            raise InputError(f"{self.solution} defines no public function, so nothing is graded.")
        blocks = []
        with authors_setting(stage):
            for name, node in public.items():
                if isinstance(node, ast.ClassDef) or node.args.vararg or node.args.kwarg:
                    blocks.append(self._leave(name, "needs a driver", _driven(node)))
                else:
                    blocks.append(self._function(stage, name))
        declared = {"provided": self._provided(), "data_files": self.files}
        calls = [f"{call}({repr(names)[1:-1]})" for call, names in declared.items() if names]
        body = _quoted("\n\n".join([*calls, *blocks]))
        libraries = [line for name, line in _LIBRARIES.items() if re.search(rf"\b{name}\.", body)]
        api = f"from grader import {', '.join(name for name in _API if f'{name}(' in body)}"
        return "\n\n".join(filter(None, [_HEAD, "\n".join(libraries), api, body.strip()])) + "\n"

    def _function(self, stage: Path, name: str) -> str:
        trial = f"from grader import exercise\nexercise({name!r}, 1, prints=True, seconds=0.5)"
        reference = Reference(stage, {"solution.py": self.source, "checks.py": trial})
        probe = Probe(reference, self.outline, name)
        parameters = reference.exercises[name].signature.parameters
        if probe.unknown:
            declared = inspect.signature(reference.function(name)).parameters
            sources = probe.first_guess()
            for parameter in probe.unknown:
                hint = str(declared[parameter].annotation).lower()
                sources[parameter] = next(v for kind, v in _PLACEHOLDERS.items() if kind in hint)
            advice = "annotate it fully, as in list[int], or pick a strategy"
            advice = "give its columns" if "DataFrame" in str(sources) else advice
            reason = f"has no inputs for `{'`, `'.join(probe.unknown)}`: {advice}"
            return self._leave(name, reason, _block(name, [], sources))
        found = probe.explore()
        if not found.share:
            reason = "refuses every input that was tried: say which it takes"
            return self._leave(name, reason, _block(name, [], found.sources))
        if any(object_in(answer.value) for answer in found.answers):
            reason = "returns an object: a driver must turn it into plain values"
            return self._leave(name, reason, _driven(self.outline.homes[name], found.sources))
        self.graded.append(name)
        block = _block(name, _options(found, parameters), found.sources)
        code = ast.unparse(self.outline.homes[name])
        if re.search(r"return (list|tuple)\((.*\bset\(|\{)", code):
            block += _ANY_ORDER.format(_variable(name))
        if "random" in code:
            note = "# Students must draw the very same numbers. To be fairer, set compared=False"
            block = f"{note}\n# and write a property under @….holds.\n{block}"
        return block

    def _leave(self, name: str, reason: str, code: str) -> str:
        self.left[name] = f"{name} {reason}.\n{textwrap.indent(_quoted(code), '    ')}"
        return textwrap.indent(f"{name} {reason}.\n{code}", "# ", lambda _: True).replace(
            " \n", "\n"
        )

    def _provided(self) -> list[str]:
        """What the signatures refer to, and the exceptions that students are to raise."""
        homes = self.outline.homes
        names = [name for name, node in homes.items() if _is_exception(node)]
        texts = [self.outline.stub(homes[name]) for name in self.graded]  # type: ignore[arg-type]
        texts += [ast.unparse(homes[name]) for name in names]
        for text in texts:
            for need in self.outline.needs(text):
                if need not in names + self.graded:
                    names.append(need)
                    texts.append(ast.unparse(homes[need]))
        return names

    def _data_files(self) -> list[str]:
        texts = {n.value for n in ast.walk(self.outline.tree) if isinstance(n, ast.Constant)}
        paths = (text for text in texts if isinstance(text, str) and len(text) < 200)
        named = (text for text in paths if re.fullmatch(r"(\./)?(\w[\w -]*/)*\w[\w .-]*", text))
        found = [text for text in named if (self.solution.parent / text).is_file()]
        return sorted(text for text in found if not text.endswith(".py"))


def _is_exception(node: ast.stmt) -> bool:
    bases = node.bases if isinstance(node, ast.ClassDef) else []
    return any(ast.unparse(base).endswith(("Error", "Exception")) for base in bases)


def _options(found: Findings, parameters: list[str]) -> list[str]:
    options = [f"raises={' '.join(sorted(found.raises))!r}"] * bool(found.raises)
    options += ["prints=True"] * any(answer.printed for answer in found.answers)
    if changed := sorted({position for answer in found.answers for position in answer.changed}):
        returns_nothing = all(answer.value == Answer().value for answer in found.answers)
        names = " ".join(parameters[position] for position in changed)
        options.append(f"{'must' if returns_nothing else 'may'}_change={names!r}")
    return options


def _variable(name: str) -> str:
    """Named after the function, unless that would hide a name which checks.py needs."""
    return f"{name}_" if name in (*_API, *_LIBRARIES, "float", "tuple") else name


def _block(name: str, options: list[str], sources: dict[str, str]) -> str:
    variable, inputs = _variable(name), [f"{p}={text}" for p, text in sources.items()]
    cases = f"{variable}.{'given' if inputs else 'example'}({', '.join(inputs)})"
    if len(cases) > 100:
        cases = "\n".join([f"{variable}.given(", *(f"    {each}," for each in inputs), ")"])
    declaration = ", ".join([repr(name), f"points={POINTS}", *options])
    return f"{variable} = exercise({declaration})\n{cases}"


def _driven(node: ast.stmt, sources: dict[str, str] | None = None) -> str:
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    name = node.name
    if sources is None:
        starts = [m for m in node.body if isinstance(m, ast.FunctionDef) and m.name == "__init__"]
        given = [argument.arg for start in starts for argument in start.args.args[1:]]
        sources = dict.fromkeys(given if starts else ["x"], _PLACEHOLDERS[""])
    inputs = ", ".join(sources)
    methods = [m.name for m in node.body if isinstance(m, ast.FunctionDef) and m.name[0] != "_"]
    calls = ", ".join(f"made.{method}(...)" for method in methods)
    driver = f"""

@{_variable(name)}.drive
def use_{name.lower()}({name}, {inputs}):
    made = {name}({inputs})
    return {calls or "vars(made)"}  # plain values"""
    return _block(name, [], sources) + driver


def _quoted(code: str) -> str:
    """Double quotes, as most formatters want them."""
    return re.sub(r"""(?<![\w'"])'([^'"\\\n]*)'(?=[,)\]])""", r'"\1"', code)
