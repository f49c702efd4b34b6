"""Strategies for text: a few known values, a fixed format, words, or letters."""

import re

from msgspec import structs

from grader.authoring.inference.clues import Clues
from grader.authoring.inference.samples import Sample
from grader.authoring.inference.settings import StrategyContext, size_options
from grader.authoring.inference.source import quoted

_LETTERS = "abe AB.1"  # few, so that letters and words repeat
_TOKEN = re.compile(r"\d+|[^\W\d_]+|.", re.DOTALL)
_MOST_KNOWN = 24


def text_strategy(sample: Sample, context: StrategyContext) -> str:
    known = [value for value in sample.distinct() if value]
    if not known:
        return _without_examples(context)
    if context.settings.known_text or _is_vocabulary(sample, context):
        named = context.clues.words_like(known) if context.settings.constants else []
        return _one_of(sample.distinct() + named, context)
    if formatted := _formatted(known):
        return formatted
    if context.part:
        return _word(sample.distinct(), context)
    if 3 * sum(" " in value.strip() for value in known) >= len(known):
        sizes = context.sizes([len(value.split()) for value in sample.distinct()])
        word = _word([word for value in known for word in value.split(" ")], context)
        return f'st.lists({word}, {size_options(*sizes)}).map(" ".join)'
    sizes = context.sizes([len(value) for value in sample.distinct()])
    return _letters("".join(known), context, sizes)


def _is_vocabulary(sample: Sample, context: StrategyContext) -> bool:
    """Categories, such as months: the examples repeat them, or the reference names them."""
    known = sample.distinct()
    if len(sample.values) >= max(4, 2 * len(known)) or max(map(len, known)) == 1:
        return True
    return bool(context.clues.words_like([value for value in known if len(value) > 1]))


def _word(known: list[str], context: StrategyContext) -> str:
    """Mostly one of the examples' own, so that words repeat, and else one of the same letters."""
    letters = "".join(letter for word in known for letter in word if letter.islower())
    if not letters or context.settings.narrow:
        return _one_of(known, context)
    return f"{_one_of(known, context)} | {_letters(letters, context, (1, 5))}"


def _one_of(values: list[str], context: StrategyContext) -> str:
    most = 3 if context.settings.narrow else _MOST_KNOWN
    return f"st.sampled_from({quoted(list(dict.fromkeys(values))[:most])})"


def _formatted(known: list[str]) -> str | None:
    """For numbers, dates, codes and the like: all examples have the same tokens in each place."""
    rows = [_TOKEN.findall(value) for value in known]
    layouts = {
        tuple("0" if t.isdecimal() else "a" if t.isalpha() else "." for t in r) for r in rows
    }
    if len(layouts) > 1 or len(rows[0]) > 12:
        return None
    has_marks = any(not token.isalnum() and token != " " for token in rows[0][:-1])
    if "0" not in layouts.pop() and not (has_marks and len(known) > 1):
        return None
    if len(rows[0]) == 1 and max("".join(known)) < "8" and max(map(len, known)) > 2:
        return None  # binary or octal, for which an alphabet is right
    template, slots = "", []
    for column in zip(*rows, strict=True):
        field, strategy = _slot(list(dict.fromkeys(column)))
        template += field
        slots += [strategy] if strategy else []
    if not slots:
        return None
    return f"st.builds({quoted(template)}.format, {', '.join(slots)})"


def _slot(tokens: list[str]) -> tuple[str, str | None]:
    """One place of a format, and the strategy that fills it."""
    if tokens[0].isdecimal():
        high = max(map(int, tokens))
        low = min(*map(int, tokens), high if len(tokens) > 1 else (high + 1) // 2)
        padded = len(set(map(len, tokens))) == 1 and len(str(low)) < len(tokens[0])
        return f"{{:0{len(tokens[0])}}}" if padded else "{}", f"st.integers({low}, {high})"
    if len(tokens) == 1:
        return tokens[0].replace("{", "{{").replace("}", "}}"), None
    return "{}", f"st.sampled_from({quoted(tokens)})"


def _letters(letters: str, context: StrategyContext, sizes: tuple[int, int]) -> str:
    alphabet = "".join(dict.fromkeys(letters))
    if context.settings.narrow:
        alphabet = alphabet[:2]
    elif context.settings.constants:
        # `c in "aeiou"` names letters that the examples may lack.
        extra = [c for word in context.clues.words for c in word if _same_sort(c, alphabet)]
        alphabet = "".join(dict.fromkeys([*alphabet, *extra]))
    return f"st.text({quoted(alphabet)}, {size_options(*sizes)})"


def _same_sort(letter: str, alphabet: str) -> bool:
    sorts = (str.islower, str.isupper, str.isdigit)
    return any(all(sort(letter) == sort(other) for sort in sorts) for other in alphabet)


def _without_examples(context: StrategyContext) -> str:
    words = context.clues.words
    letters = "".join(words)
    letters += letters.swapcase() if context.clues.folds_case else ""
    plain = structs.replace(context, clues=Clues())  # the reference's letters are apart
    options = [_letters(each, plain, context.sizes([])) for each in (_LETTERS, letters) if each]
    if whole := [word for word in words if word.isalpha() and len(word) > 1]:
        options.append(f"st.sampled_from({quoted(whole)})")
    return " | ".join(options)
