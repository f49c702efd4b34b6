"""A function's parameters as samples, from its annotations, its defaults and the examples."""

import ast
from contextlib import suppress
from typing import Any, get_type_hints

from grader.authoring.inference.samples import Sample
from grader.authoring.inference.source import variables_read
from grader.values import encode

Inputs = dict[str, Any]
_TOLERANCES = {"tol", "atol", "rtol", "xtol", "ftol", "gtol", "tolerance", "eps", "epsilon"}


class Parameters:
    def __init__(self, module: ast.Module, function: ast.FunctionDef) -> None:
        self._module, arguments = module, function.args
        positional = arguments.posonlyargs + arguments.args
        self._declared = {each.arg: each for each in positional + arguments.kwonlyargs}
        self.names = list(self._declared)
        self.positional = [each.arg for each in positional]
        defaults = [
            *zip(positional[::-1], arguments.defaults[::-1], strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        self.defaults = {each.arg: self._value(node) for each, node in defaults if node}

    def annotation(self, name: str) -> str:
        node = self._declared[name].annotation
        return ast.unparse(node) if node else ""

    def hint(self, name: str) -> Any:
        """`Any` where there is no annotation, or one that names a class of the solution."""
        node = self._declared[name].annotation
        with suppress(Exception):
            text = node.value if isinstance(node, ast.Constant) else self.annotation(name)
            holder = type("Holder", (), {"__annotations__": {name: text}})
            return get_type_hints(holder, self._namespace(str(text)))[name]
        return Any

    def samples(self, examples: list[Inputs]) -> dict[str, Sample]:
        """For each parameter that is not to stay at its default."""
        samples = {}
        for name in self.names:
            sample = Sample(self.hint(name), [example[name] for example in examples])
            if name in self.defaults and all(self.is_default(name, v) for v in sample.values):
                if self._stays_at_default(name, sample):
                    continue
                sample = Sample(type(self.defaults[name]) if sample.hint is Any else sample.hint)
            samples[name] = sample
        return samples

    def is_default(self, name: str, value: Any) -> bool:
        return name in self.defaults and encode(value) == encode(self.defaults[name])

    def _stays_at_default(self, name: str, sample: Sample) -> bool:
        default = self.defaults[name]
        if (
            isinstance(default, float)
            and name != self.names[0]
            and _TOLERANCES & {*name.split("_")}
        ):
            return True  # with a coarse tolerance, right methods stop at different answers
        untyped = default is None or (bool(sample.values) and not isinstance(default, bool))
        return sample.hint is Any and untyped

    def _value(self, node: ast.expr) -> Any:
        with suppress(Exception):
            return eval(text := ast.unparse(node), self._namespace(text))
        return None

    def _namespace(self, expression: str) -> dict[str, Any]:
        """Runs only the imports and assignments of the solution that the expression needs."""
        wanted, needed = variables_read(expression), []
        for node in reversed(self._module.body):
            if wanted & _names_bound(node):
                needed.append(node)
                wanted |= variables_read(ast.unparse(node))
        namespace: dict[str, Any] = {}
        for node in reversed(needed):
            exec(ast.unparse(node), namespace)
        return namespace


def _names_bound(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(node, ast.Assign):
        return set(map(ast.unparse, node.targets))
    # An annotated assignment, or `type X = ...`.
    target = getattr(node, "target", getattr(node, "name", None))
    return {target.id} if isinstance(target, ast.Name) and hasattr(node, "value") else set()
