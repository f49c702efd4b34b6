"""pandas' Index, Categorical and other arrays. Unless `strict` is set, they count as lists."""

import re
from collections.abc import Sequence
from typing import Any

from grader.values.arrays import is_array
from grader.values.base import Classes, Encoded, ValueType, is_subclass, with_article
from grader.values.comparison import Comparison
from grader.values.limits import check_types
from grader.values.sequences import compare_items
from grader.values.writer import Writer

# The names that may be handed to pandas. Others can make it open a file or import a library.
_KNOWN_DTYPE = (
    r"object|str|string|bool|boolean|category|(u?int|U?Int|[fF]loat|complex)\d{1,3}"
    r"|period\[[\w-]{1,12}\]|timedelta64\[\w{1,2}\]"
    r"|datetime64\[\w{1,2}(, (?!dateutil)\w[\w/+:-]{0,40})?\]"
)


class Column(list[Any]):
    """The items of an Index or a pandas array, with what is needed to make it again."""

    class_name: str
    dtype: Any


class ColumnType(ValueType):
    classes = (Column, "pandas.Index", "pandas.ExtensionArray")
    tags = ("Index", "pandas array")
    has_gaps = True

    def encode(self, value: Any) -> Encoded:
        if type(value) is Column:
            return value.class_name, [list(value), value.dtype]
        tag = "Index" if is_subclass(type(value), "pandas.Index") else "pandas array"
        return tag, [list(value), describe_dtype(value.dtype)]

    def decode(self, tag: str, parts: list[Any]) -> Any:
        check_types(parts, list, object)
        column = Column(parts[0])
        column.class_name, column.dtype = tag, checked_dtype(parts[1])
        return column

    def rebuild(self, tag: str, parts: list[Any], classes: Classes | None) -> Any:
        import pandas as pd

        column = self.decode(tag, parts)
        if tag == "Index":
            return make_index(list(column), column.dtype)
        return pd.array(list(column), pandas_dtype(column.dtype))

    def name(self, value: Any) -> str:
        is_categorical = value.class_name != "Index" and isinstance(value.dtype, tuple)
        return "a Categorical" if is_categorical else with_article(value.class_name)

    def children(self, value: Any) -> Sequence[Any]:
        return list(value)

    def compare(self, got: Any, want: Any, comparison: Comparison) -> None:
        compare_items(got, want, comparison)
        if comparison.tolerance.strict:
            compare_categories(got.dtype, want.dtype, comparison, "")

    def show(self, value: Any, writer: Writer) -> str:
        items = f"[{writer.join(value)}]"
        if not writer.exact or type(value) is not Column:
            return items
        maker = "pd.Index" if value.class_name == "Index" else "pd.array"
        return f"{maker}({items}, {dtype_text(value.dtype, writer)})"


def describe_dtype(dtype: Any) -> Any:
    """A dtype as data: its name, or for a categorical one (categories, whether ordered)."""
    if str(dtype) == "category":
        return dtype.categories.tolist(), bool(dtype.ordered)
    return str(dtype)


def checked_dtype(described: Any) -> Any:
    if not isinstance(described, str):
        check_types([described], tuple)
        check_types(described, list, bool)
    return described


def pandas_dtype(described: Any) -> Any:
    """What to pass to pandas as `dtype`. None leaves it to be inferred from the items."""
    if isinstance(described, str):
        return described if re.fullmatch(_KNOWN_DTYPE, described) else None
    import pandas as pd

    return pd.CategoricalDtype(*described)


def dtype_text(described: Any, writer: Writer) -> str:
    if isinstance(described, str):
        return repr(pandas_dtype(described))
    return f"pd.CategoricalDtype({writer.join(described)})"


def make_index(labels: list[Any], described: Any) -> Any:
    import pandas as pd

    # Labels that are tuples become a MultiIndex only where no dtype is given.
    return pd.Index(labels, None if described == "object" else pandas_dtype(described))


def compare_categories(got: Any, want: Any, comparison: Comparison, step: str) -> None:
    """Under `strict`, a categorical dtype needs the same categories, in the same order."""
    if want == "category":  # release 0.1.0 did not write the categories
        return
    if isinstance(got, tuple) != isinstance(want, tuple):
        problem = "is categorical" if isinstance(got, tuple) else "is not categorical"
        remedy = "it should not be" if isinstance(got, tuple) else "it should be"
        comparison.wrong_form(f"{problem}{step and f' in{step}'}", remedy)
    if isinstance(want, tuple):
        comparison.part(got[0], want[0], f"{step}.categories")
        comparison.part(got[1], want[1], f"{step}.ordered")


def is_column(value: Any) -> bool:
    return isinstance(value, list) or (is_array(value) and value.ndim == 1)
