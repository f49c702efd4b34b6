"""The kernel interfaces for confinement that the standard library lacks: Landlock and prctl."""

import ctypes
import os
import stat
import struct
from collections.abc import Iterable

_libc = ctypes.CDLL(None, use_errno=True)
_syscall, _prctl, _capset = _libc.syscall, _libc.prctl, _libc.capset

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


def _words(*arguments: object) -> list[object]:
    """These C functions are variadic, and read every integer as a long."""
    return [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]


def prctl(option: int, value: int, pointer: object = None) -> None:
    _checked(_prctl(*_words(option, value, pointer, 0, 0)))


def drop_capabilities() -> None:
    _checked(_capset(_CAPABILITY_HEADER, bytes(24)))


def landlock_version() -> int:
    """0 where Landlock is absent or turned off."""
    return max(0, int(_syscall(*_words(_CREATE_RULESET, None, 0, _ASK_VERSION))))


def landlock_rules(version: int, allowed: Iterable[tuple[str, int]]) -> int:
    """A descriptor for a rule set that refuses every use of files but these (path, rights)."""
    known = (1 << {1: 13, 2: 14}.get(version, 15)) - 1
    rules = _checked(_syscall(*_words(_CREATE_RULESET, struct.pack("Q", known), 8, 0)))
    for path, rights in allowed:
        try:
            descriptor = os.open(path, os.O_PATH)
        except OSError:
            continue  # what cannot be reached needs no rule
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= READ_FILE | WRITE_FILE | _TRUNCATE
        rule = struct.pack("=Qi", rights & known, descriptor)
        _checked(_syscall(*_words(_ADD_RULE, rules, _RULE_PATH_BENEATH, rule, 0)))
        os.close(descriptor)
    return rules


def enforce(rules: int) -> None:
    _checked(_syscall(*_words(_RESTRICT_SELF, rules, 0)))
    os.close(rules)
