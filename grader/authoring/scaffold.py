"""Start an assignment from an annotated solution."""

import ast
import inspect
import re
import tempfile
import textwrap
from pathlib import Path

from grader.assignment.kit_file import KIT_KEY
from grader.assignment.loading import annotated_function, read_sources
from grader.authoring.inference import imports_for
from grader.authoring.probing import Findings, Probe
from grader.authoring.template import Outline, script
from grader.errors import GradeError, InputError
from grader.files import write_whole
from grader.keys.solution import Solution, open_solution
from grader.keys.store import open_assignment
from grader.remote.protocol import NOTHING, STDOUT
from grader.sandbox.launcher import Launcher
from grader.values import object_in

POINTS = 10
_HEAD = '"""What is graded. Refine it, then run `grade verify` on this folder."""'
_API = ["choice", "data_files", "exercise", "floats", "integers", "labels", "provided"]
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
        files = {name: (self.solution.parent / name).read_bytes() for name in self.files}
        files["solution.py"] = self.solution.read_bytes()
        for name in (*files, "checks.py", KIT_KEY):
            if (path := folder / name).exists() and path.read_bytes() != files.get(name):
                raise InputError(f"{path} is already there, and is kept. Choose another folder.")
        with tempfile.TemporaryDirectory() as temporary:
            stage = Path(temporary).resolve() / folder.resolve().name
            _write_new(stage, files)
            try:
                files["checks.py"] = self._checks(stage).encode()
                write_whole(stage / "checks.py", files["checks.py"])
                if self.graded:
                    script(stage)
                    open_assignment(stage)
            except GradeError as error:
                message = str(error).replace(str(stage / "solution.py"), str(self.solution))
                raise GradeError(message.replace(str(stage), str(folder))) from error
        _write_new(folder, files)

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
        with Launcher([stage]) as launcher:
            for name in self._callees_first(list(public)):
                node = public[name]
                if isinstance(node, ast.ClassDef) or node.args.vararg or node.args.kwarg:
                    blocks.append(self._leave(name, "needs a driver", _driven(node)))
                else:
                    blocks.append(self._function(stage, name, launcher))
        declared = {"provided": self._provided(), "data_files": self.files}
        calls = [f"{call}({repr(names)[1:-1]})" for call, names in declared.items() if names]
        body = _quoted("\n\n".join([*calls, *blocks]))
        libraries = "\n".join(imports_for(body))
        api = f"from grader import {', '.join(name for name in _API if f'{name}(' in body)}"
        return "\n\n".join(filter(None, [_HEAD, libraries, api, body.strip()])) + "\n"

    def _callees_first(self, names: list[str]) -> list[str]:
        """The reference stands in only for a wrong function that is declared before its caller."""
        needs = {name: [n for n in self.outline.closure([name]) if n in names] for name in names}
        chains = (sorted(needs[name], key=lambda need: len(needs[need])) for name in names)
        return list(dict.fromkeys(name for chain in chains for name in chain))

    def _function(self, stage: Path, name: str, launcher: Launcher) -> str:
        checks = f"from grader import *\ndata_files(*{self.files})\n"
        checks += f"exercise({name!r}, 1, prints=True, seconds=0.5)"
        sources = {"solution.py": self.source, "checks.py": checks}
        with open_solution(stage, sources, launcher) as solution:
            return self._probed(solution, name)

    def _probed(self, solution: Solution, name: str) -> str:
        function = annotated_function(solution.draft.folder, self.source, name)
        probe = Probe(solution, function, self.outline, name)
        parameters = solution.key.exercise(name).signature.parameters
        if probe.unknown:
            declared = inspect.signature(function).parameters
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
        return "\n".join(f"# {line}".rstrip() for line in f"{name} {reason}.\n{code}".split("\n"))

    def _provided(self) -> list[str]:
        """What the signatures refer to, and the exceptions that students are to raise."""
        outline = self.outline
        exceptions = [name for name, node in outline.homes.items() if _is_exception(node)]
        stubs = [outline.stub(outline.homes[name]) for name in self.graded]  # type: ignore[arg-type]
        return outline.closure(exceptions + outline.needs("\n".join(stubs)), apart=self.graded)

    def _data_files(self) -> list[str]:
        texts = {n.value for n in ast.walk(self.outline.tree) if isinstance(n, ast.Constant)}
        paths = (text for text in texts if isinstance(text, str) and len(text) < 200)
        named = (text for text in paths if re.fullmatch(r"(\./)?(\w[\w -]*/)*\w[\w .-]*", text))
        found = [text for text in named if (self.solution.parent / text).is_file()]
        return sorted(text for text in found if not text.endswith(".py"))


def _write_new(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        if not (folder / name).exists():
            write_whole(folder / name, content)


def _is_exception(node: ast.stmt) -> bool:
    bases = node.bases if isinstance(node, ast.ClassDef) else []
    return any(ast.unparse(base).endswith(("Error", "Exception")) for base in bases)


def _options(found: Findings, parameters: list[str]) -> list[str]:
    options = [f"raises={' '.join(sorted(found.raises))!r}"] * bool(found.raises)
    options += ["prints=True"] * any(STDOUT in answer.observed for answer in found.answers)
    if changed := {name for answer in found.answers for name in answer.changed}:
        returns_nothing = all(answer.value == NOTHING for answer in found.answers)
        names = " ".join(name for name in parameters if name in changed)
        options.append(f"{'must' if returns_nothing else 'may'}_change={names!r}")
    return options


def _variable(name: str) -> str:
    """Named after the function, unless that would hide a name which checks.py needs."""
    return f"{name}_" if name in (*_API, "np", "pd", "st", "float", "tuple") else name


def _block(name: str, options: list[str], sources: dict[str, str]) -> str:
    variable, inputs = _variable(name), [f"{p}={text}" for p, text in sources.items()]
    cases = f"{variable}.{'given' if inputs else 'example'}({', '.join(inputs)})"
    if len(cases) > 100:
        cases = "\n".join([f"{variable}.given(", *(f"    {each}," for each in inputs), ")"])
    declaration = ", ".join([repr(name), f"points={POINTS}", *options])
    return f"{variable} = exercise({declaration})\n{cases}"


def _driven(node: ast.stmt, sources: dict[str, str] | None = None) -> str:
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    name, takes_any_number = node.name, sources is None and isinstance(node, ast.FunctionDef)
    if sources is None:
        sources = dict.fromkeys(["x"] if takes_any_number else _fields(node), _PLACEHOLDERS[""])
    inputs = ", ".join(sources)
    methods = [m.name for m in node.body if isinstance(m, ast.FunctionDef) and m.name[0] != "_"]
    calls = ", ".join(f"made.{method}(...)" for method in methods)
    driver = f"""

@{_variable(name)}.drive
def use_{name.lower()}({name}, {inputs}):
    made = {name}({inputs})
    return {"made" if takes_any_number else calls or "vars(made)"}  # plain values"""
    return _block(name, [], sources) + driver


def _fields(node: ast.FunctionDef | ast.ClassDef) -> list[str]:
    """What a class is made from: the parameters of `__init__`, or a dataclass's fields."""
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return [argument.arg for argument in member.args.args[1:]]
    return [ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]


def _quoted(code: str) -> str:
    """Double quotes, as most formatters want them."""
    return re.sub(r"""(?<![\w'"])'([^'"\\\n]*)'(?=[,)\]])""", r'"\1"', code)
