"""The kernel interfaces for confinement that the standard library lacks: Landlock and prctl."""

import ctypes
import os
import stat
import struct
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

_libc = ctypes.CDLL(None, use_errno=True)
_LONG, _POINTER = ctypes.c_long, ctypes.c_void_p


def _function(name: str, *parameters: Any) -> Any:
    """`syscall` and `prctl` are variadic, and read every integer as a long."""
    function = _libc[name]
    function.argtypes = parameters
    return function


_create_ruleset = _function("syscall", _LONG, _POINTER, _LONG, _LONG)
_add_rule = _function("syscall", _LONG, _LONG, _LONG, _POINTER, _LONG)
_restrict_self = _function("syscall", _LONG, _LONG, _LONG)
_prctl = _function("prctl", _LONG, _LONG, _POINTER, _LONG, _LONG)
_signal = _function("signal", ctypes.c_int, _POINTER)
_capset = _libc.capset

PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 22, 38
# Version 3, for this process. Made here, since a new ctypes array type is slow in a fresh fork.
_CAPABILITY_HEADER = ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0))

# Landlock's calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_RULE_PATH_BENEATH = _ASK_VERSION = 1
WRITE_FILE, READ_FILE, READ_DIR = 1 << 1, 1 << 2, 1 << 3
_REMOVE_DIR, _REMOVE_FILE, _MAKE_DIR, _MAKE_REG = 1 << 4, 1 << 5, 1 << 7, 1 << 8
_REFER, _TRUNCATE = 1 << 13, 1 << 14
READ = READ_FILE | READ_DIR
WRITE = WRITE_FILE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG | _REFER | _TRUNCATE


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def prctl(option: int, value: int, pointer: object = None) -> None:
    _checked(_prctl(option, value, pointer, 0, 0))


def restore_default_action(signal_number: int) -> None:
    """`signal.signal` would copy some eighty pages of a fresh fork, to describe the old handler."""
    _signal(signal_number, None)


def drop_capabilities() -> None:
    _checked(_capset(_CAPABILITY_HEADER, bytes(24)))


def landlock_version() -> int:
    """0 where Landlock is absent or turned off."""
    return max(0, int(_create_ruleset(_CREATE_RULESET, None, 0, _ASK_VERSION)))


class Rule:
    """Grants rights on a file or a tree. It holds its path open, since on some file systems, such
    as WSL's /mnt/c, a rule grants nothing once no process has its path open."""

    def __init__(self, path: str, rights: int, version: int) -> None:
        self.descriptor = os.open(path, os.O_PATH)
        if not stat.S_ISDIR(os.fstat(self.descriptor).st_mode):
            rights &= READ_FILE | WRITE_FILE | _TRUNCATE
        self.packed = struct.pack("=Qi", rights & _known_rights(version), self.descriptor)


def _known_rights(version: int) -> int:
    return (1 << {1: 13, 2: 14}.get(version, 15)) - 1


def landlock_rules(version: int, allowed: Iterable[tuple[str, int]]) -> list[Rule]:
    """A rule for each (path, rights). A path that cannot be reached needs none."""
    rules = []
    for path, rights in allowed:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            rules.append(Rule(path, rights, version))
    return rules


def make_ruleset(version: int, rules: Iterable[Rule]) -> int:
    """A descriptor for a rule set that refuses every use of files but these."""
    handled = struct.pack("Q", _known_rights(version))
    ruleset = _checked(_create_ruleset(_CREATE_RULESET, handled, len(handled), 0))
    for rule in rules:
        _checked(_add_rule(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, rule.packed, 0))
    return ruleset


def enforce(ruleset: int) -> None:
    _checked(_restrict_self(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)
