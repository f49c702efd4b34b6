"""What an assignment tells the reader to look for in a student's files."""

from msgspec import Struct


class Signature(Struct):
    """One graded function or class, with the other forms that the assignment accepts."""

    name: str
    parameters: list[str]
    aliases: list[str] = []
    # For each parameter, other names that students give it.
    synonyms: dict[str, list[str]] = {}
    # Parameters that a student's function may leave out.
    optional: list[str] = []
    # Functions that return this answer within a tuple: name -> position.
    part_of: dict[str, int] = {}
    # A class, or anything else that the author's driver calls: its parameters are not matched.
    driven: bool = False
    # Parameters that a student may add: name -> the parameter whose length it is given.
    lengths: dict[str, str] = {}
    # Vectors that a student may take as the columns of one parameter.
    joined: list[str] = []
