"""Matches a function's parameters to the template's."""

import ast

from msgspec import Struct

from grader.signature import Signature


class Fit(Struct):
    # Lists of the template's parameters, likeliest first; none if it takes too many.
    orders: list[list[str]]
    # Required parameters of the template that it has no place for.
    lacks: list[str] = []

    @property
    def fits(self) -> bool:
        return bool(self.orders) and not self.lacks

    @property
    def in_order(self) -> bool:
        return self.fits and len(self.orders) == 1


def plain(name: str) -> str:
    return name.replace("_", "").lower()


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
    return Fit(
        orders, [each for each in wanted if each in absent and each not in signature.optional]
    )
