"""The failures that end a command, each with its exit status."""


class GradeError(Exception):
    """A fault of the grader, the assignment or the machine: never a student's zero."""

    exit_status = 3


class InputError(GradeError):
    """Wrong usage or unreadable input. The message names the cause and the way out."""

    exit_status = 2
