"""Untrusted Markdown with LaTeX maths, as HTML that runs nothing and loads nothing.

Raw HTML stays text, a link or an image shows its address as text, and maths becomes MathML, which
browsers draw without scripts or downloaded fonts.
"""

import html
import re
from collections.abc import Sequence
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.report.markup import escaped, highlight
from grader.report.text import clean

MOST_FORMULA_CHARACTERS = 3000
# latex2mathml passes on the links, styles and sizes that a formula asks for. Only these are kept.
_MATHML_TAGS = re.compile(
    "math|mrow|mi|mn|mo|mtext|mspace|mfrac|msqrt|mroot|mstyle|msub|msup|msubsup"
    "|munder|mover|munderover|mtable|mtr|mtd|menclose"
)
_MATHML_ATTRIBUTES = re.compile(
    "accent|accentunder|columnalign|display|displaystyle|fence|form|largeop|linethickness"
    "|mathvariant|movablelimits|notation|separator|stretchy"
)
_SMALL_WIDTH = re.compile(r"[0-2](\.\d+)?em")
# A few macros that use one another can expand to gigabytes.
_DEFINES_MACRO = re.compile(r"\\(def|let|(re)?new(command|environment)|Declare\w+)(?![a-zA-Z])")


def render_markdown(text: str) -> Markup:
    return Markup(_parser().render(clean(text)))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "highlight": _code_block})
    parser.enable(["table", "strikethrough"]).disable(["link", "image", "autolink", "reference"])
    # As in Jupyter, `$ x $` is maths and `$$` may stand inside a line.
    parser.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True)
    parser.use(amsmath_plugin)
    for rule in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        parser.add_render_rule(rule, _formula)
    for rule in ("th_open", "td_open"):
        parser.add_render_rule(rule, _table_cell)
    return parser


def _code_block(source: str, language: str, _attributes: str) -> str:
    return f"<pre><code>{highlight(source) if language else escaped(source)}</code></pre>"


def _table_cell(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Without the style attribute that aligns a column, which the page's policy would refuse."""
    return f"<{tokens[at].tag}>"


def _formula(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """A formula that cannot be converted is shown as its LaTeX."""
    latex = tokens[at].content
    as_source = f"<code>{escaped(latex)}</code>"
    if len(latex) > MOST_FORMULA_CHARACTERS or _DEFINES_MACRO.search(latex):
        return as_source
    display = "inline" if tokens[at].type == "math_inline" else "block"
    # latex2mathml knows these layouts under other names.
    latex = re.sub(r"\\(begin|end)\{(aligned|eqnarray\*?)\}", r"\\\1{align*}", latex)
    try:
        return _as_html(convert_to_element(latex, display=display))
    except Exception:  # latex2mathml has no common base class for its errors.
        return as_source


def _as_html(element: Element) -> str:
    tag = element.tag if _MATHML_TAGS.fullmatch(element.tag) else "mrow"
    attributes = "".join(
        f' {name}="{html.escape(value)}"'
        for name, value in element.attrib.items()
        if _MATHML_ATTRIBUTES.fullmatch(name) or (name == "width" and _SMALL_WIDTH.fullmatch(value))
    )
    # latex2mathml writes symbols as character references, such as "&#x003B8;" for θ.
    text = escaped(html.unescape(element.text or ""))
    return f"<{tag}{attributes}>{text}{''.join(map(_as_html, element))}</{tag}>"
