"""Matches a function's name and parameters to the template's."""

import ast
import re

from msgspec import Struct, structs

from grader.signature import Signature


class Fit(Struct):
    # Lists of the template's parameters, likeliest first; none if it takes too many.
    orders: list[list[str]]
    # The template's parameter -> the student's name for it.
    names: dict[str, str] = {}
    # Required parameters of the template that it has no place for.
    lacks: list[str] = []
    # It fits only by way of a setting of its own, such as a switch or a training loop's rate.
    strained: bool = False

    @property
    def fits(self) -> bool:
        return bool(self.orders) and not self.lacks

    @property
    def in_order(self) -> bool:
        return self.fits and len(self.orders) == 1


def plain(name: str) -> str:
    return name.replace("_", "").lower()


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def with_spellings(signature: Signature, names: set[str]) -> Signature:
    """Adds those of a student's names that are made of the aliases' words, likeliest first."""
    parts = {n: signature.part_of[a] for n, a in _spellings(list(signature.part_of), names).items()}
    aliases = list(_spellings(signature.aliases, names))
    return structs.replace(signature, aliases=aliases, part_of=parts | signature.part_of)


def _spellings(aliases: list[str], names: set[str]) -> dict[str, str]:
    """Name -> the first alias whose words it has, in any order, if it has no word that is new."""
    words = {name: set(snake_case(name).split("_")) for name in [*aliases, *sorted(names)]}
    known = {word for alias in aliases for word in words[alias]}
    made = sorted((n for n in words if words[n] <= known), key=lambda name: len(words[name]))
    found: dict[str, str] = {}
    for alias in aliases:
        found |= {name: alias for name in made if name not in found and words[alias] <= words[name]}
    return found


def meaning(name: str, signature: Signature, among: list[str]) -> str | None:
    """The parameter, of those given, for which a student may write this name."""
    same = (each for each in among if plain(each) == plain(name))
    akin = (each for each in among if plain(name) in map(plain, signature.synonyms.get(each, [])))
    return name if name in among else next(same, None) or next(akin, None)


def fit(arguments: ast.arguments | None, signature: Signature) -> Fit:
    """Parameters that are unknown, as for an imported function, are taken to be the template's."""
    wanted = signature.parameters
    if arguments is None or signature.driven:
        return Fit([list(wanted)])
    names = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    if len(names) - len(arguments.defaults) > len(wanted) or None in arguments.kw_defaults:
        return Fit([])
    surplus = len(names) > len(wanted)
    defaults = zip(reversed(names), reversed(arguments.defaults), strict=False)
    settings = {n for n, value in defaults if surplus or ast.unparse(value) in ("True", "False")}
    names = (names + [""] * len(wanted) if arguments.vararg else names)[: len(wanted)]

    named = {name: name for name in names if name in wanted}
    for name in filter(None, names):
        free = [each for each in wanted if each not in named.values()]
        if name not in named and (meant := meaning(name, signature, free)):
            named[name] = meant
    # With too few parameters, the optional ones go first, then the last.
    free = [each for each in wanted if each not in named.values()]
    spare = sorted(free, key=lambda each: (each not in signature.optional, -wanted.index(each)))
    absent = spare[: len(wanted) - len(names)]
    rest = (each for each in free if each not in absent)
    by_name = [named.get(name) or next(rest) for name in names]
    by_position = [each for each in wanted if each not in absent]
    orders = [by_name] if by_name == by_position else [by_name, by_position]
    lacks = [each for each in wanted if each in absent and each not in signature.optional]
    strained = bool(settings.intersection(names) - named.keys())
    return Fit(orders, dict(zip(by_name, names, strict=True)), lacks, strained)
