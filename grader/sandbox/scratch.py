"""The folders that children may write in: one for each child, all within one temporary root."""

import os
import sys
import time
from contextlib import suppress

DECOY = "decoy"  # a private file beside the scratch folders, for the canary to try


def make_root(parent: str) -> str:
    root = os.path.join(os.path.realpath(parent), f"grade-{os.urandom(8).hex()}")
    os.mkdir(root, 0o700)
    os.chmod(root, 0o711)  # a child under a second user id must pass through
    os.close(os.open(os.path.join(root, DECOY), os.O_CREAT | os.O_WRONLY, 0o600))
    return root


def make_folder(root: str) -> str:
    folder = f"{root}{os.sep}{os.urandom(8).hex()}"
    os.mkdir(folder, 0o700)
    return folder


def remove_root_at_end_of_input(root: str) -> None:
    """In a process of its own, whose input ends once the grader has ended or was killed."""
    sys.stdin.read()
    remove_root(root)


def remove_root(root: str) -> None:
    for _ in range(50):
        with suppress(OSError):  # a child may live, and write, a moment longer
            remove(root)
            return
        time.sleep(0.1)


def remove(folder: str) -> None:
    """Remove a tree however a student left it: locked, or deeper than any path can name."""
    pending = [folder]
    while pending:
        try:
            os.rmdir(pending[-1])
        except FileNotFoundError:
            pending.pop()
        except OSError:
            if not (entries := list(os.scandir(pending[-1]))):
                raise
            pending += _clear(entries, folder)
        else:
            pending.pop()


def _clear(entries: list[os.DirEntry[str]], top: str) -> list[str]:
    """Delete the files, and move the folders up to `top`, where their paths are short."""
    moved = []
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            os.chmod(entry.path, 0o700)
            moved.append(os.path.join(top, os.urandom(8).hex()))
            os.rename(entry.path, moved[-1])
        else:
            os.unlink(entry.path)
    return moved
