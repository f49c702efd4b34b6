"""Lines to adapt for what only a driver can call: classes, and functions that take `*args`."""

import ast

from grader.authoring.scaffold import Scaffold, Section
from grader.authoring.scaffold_steps import lines
from grader.authoring.scaffold_steps.python_file import Definition, ungraded_definitions

ANY_NUMBER = "st.integers(0, 9)"


def needs_driver(node: Definition) -> bool:
    return isinstance(node, ast.ClassDef) or bool(node.args.vararg or node.args.kwarg)


def add_drivers(scaffold: Scaffold) -> None:
    for name, node in ungraded_definitions(scaffold).items():
        if not needs_driver(node):
            continue
        if isinstance(node, ast.ClassDef):
            methods = (m.name for m in node.body if isinstance(m, ast.FunctionDef))
            calls = ", ".join(f"made.{method}(...)" for method in methods if method[0] != "_")
            code = driver_lines(
                name, dict.fromkeys(_fields(node), ANY_NUMBER), calls or "vars(made)"
            )
        else:
            code = driver_lines(name, {"x": ANY_NUMBER}, "made")
        scaffold.sections.append(Section(unfinished=code, reason=f"{name} needs a driver."))


def driver_lines(name: str, sources: dict[str, str], returned: str) -> str:
    inputs = ", ".join(sources)
    return f"""{lines.declaration(name)}
{lines.cases(name, "given", sources)}

@{lines.variable(name)}.drive
def use_{name.lower()}({name}, {inputs}):
    made = {name}({inputs})
    return {returned}  # plain values"""


def _fields(node: ast.ClassDef) -> list[str]:
    """What a class is made from: the parameters of `__init__`, or a dataclass's fields."""
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return [argument.arg for argument in member.args.args[1:]]
    return [ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]
