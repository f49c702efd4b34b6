"""What every test in the tests' child has around it: files, the student's modules, the judge."""

import linecache
import os
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from grader.remote import relay
from grader.remote.handles.messages import Disconnected
from grader.remote.handles.namespaces import Namespace, student_module
from grader.remote.handles.packing import valid_text
from grader.remote.handles.secrecy import Secrecy
from grader.remote.handles.surroundings import Surroundings
from grader.remote.testing.call_log import CallLog
from grader.remote.testing.messages import Begin, Finished, Started
from grader.remote.testing.missing import MissingName
from grader.remote.testing.suite import FileTest, TestResult
from grader.sandbox import channel
from grader.values import seed_libraries

MAX_LINES, MAX_LINE_LENGTH = 20, 300


class Context:
    """The working folder is shared with the student's child. The private one is not."""

    def __init__(self, begin: Begin, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.suite, self.private_folder = begin.suite, Path(begin.private_folder)
        self.shared_folder = Path.cwd()
        self._sources, self._outgoing = begin.sources, outgoing
        self._namespaces: dict[str, Namespace] = {}
        self._secrecy = Secrecy(self.suite.operators)
        self._write_files(begin.data_files | self.suite.files)
        tempfile.tempdir = str(self.shared_folder)
        sys.path.insert(0, begin.private_folder)
        seed_libraries(self.suite.seed % 2**32)
        self.connection = relay.connect(incoming, outgoing, guarded=True)
        self.connection.secrecy = self._secrecy
        self.connection.tables.private_folder = begin.private_folder, str(self.shared_folder)
        self._call_log = CallLog(self.connection.tables)
        if self.suite.logs_calls:
            self.connection.note_request = self._call_log.note
        Surroundings(self.connection, self.suite.libraries)

    def _write_files(self, files: dict[str, bytes]) -> None:
        for name, text in self._sources.items():
            files[self._file_of(name)] = text.encode(errors="replace")
            linecache.cache[name] = (len(text), None, text.splitlines(True), name)
        for name, content in files.items():
            _write(self.private_folder / name, content)

    def _file_of(self, module: str) -> str:
        is_package = any(name.startswith(f"{module}.") for name in self._sources)
        return module.replace(".", "/") + ("/__init__.py" if is_package else ".py")

    def make_modules_importable(self, placeholder: Callable[[str], Any] = lambda _: None) -> None:
        for name, outline in sorted(self.suite.modules.items()):
            root = self.connection.root(name)
            module = student_module(name, self.connection, root, outline, placeholder)
            module.__file__ = str(self.private_folder / self._file_of(name))
            sys.modules[name] = module
            package, _, last = name.rpartition(".")
            if package in self.suite.modules:
                setattr(sys.modules[package], last, module)

    def namespace(self, module: str) -> Namespace:
        if not self._namespaces:
            self.make_modules_importable()
        if module not in self._namespaces:
            root, outline = self.connection.root(module), self.suite.modules[module]
            self._namespaces[module] = Namespace(self.connection, root, outline)
        return self._namespaces[module]

    def start(self, test_id: str) -> None:
        channel.send(self._outgoing, Started(test_id))
        self.connection.last_place = None
        self._restore_sources()

    def _restore_sources(self) -> None:
        """A test may read the source in the working folder, where the code could replace it."""
        for name, text in self._sources.items():
            path, content = self.shared_folder / self._file_of(name), text.encode(errors="replace")
            with suppress(OSError):
                if not os.path.exists(path) or path.read_bytes() != content:
                    _write(path, content)

    def finish(self, result: TestResult, test: FileTest | None = None) -> None:
        if self.connection.is_closed:  # whatever the test made of that
            result = TestResult("stopped", "sent the tests something that is not a value.")
        result.calls = self._call_log.take()
        operators = sorted(self._secrecy.used) if self.suite.operators is None else []
        can_go_on = not self.connection.is_closed
        channel.send(self._outgoing, Finished(result, test, operators, can_go_on))

    def failure(self, error: BaseException, is_test_code: Callable[[str], bool]) -> TestResult:
        """`is_test_code` tells by a file's name whether its statements may be quoted."""
        result = TestResult("failed", place=self.connection.last_place)
        frames = traceback.extract_tb(error.__traceback__)
        if frame := next((each for each in frames if is_test_code(each.filename)), None):
            result.statement = shortened(_statement(frame))
        if isinstance(error, MissingName):
            result.missing = str(error)
        elif isinstance(error, NameError) and error.name:
            result.missing = error.name if self._is_students(error.name) else ""
        result.message = shortened(_words_of(error))
        return result

    def _is_students(self, name: str) -> bool:
        return any(name in outline.defined for outline in self.suite.modules.values())


def shortened(text: str) -> str:
    lines = text.rstrip().splitlines()
    kept = [
        line if len(line) <= MAX_LINE_LENGTH else line[:MAX_LINE_LENGTH] + " ..."
        for line in lines[:MAX_LINES]
    ]
    return valid_text("\n".join(kept + ["..."] * (len(lines) > MAX_LINES)))


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _statement(frame: traceback.FrameSummary) -> str:
    first = frame.lineno or 1
    last = getattr(frame, "end_lineno", None) or first  # Python 3.10 knows only the first
    lines = linecache.getlines(frame.filename)[first - 1 : last]
    indent = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
    return "".join(line.removeprefix(lines[0][:indent]) for line in lines)


def _words_of(error: BaseException) -> str:
    name = type(error).__name__
    with suppress(Exception, Disconnected):
        return f"{name}: {text}" if (text := str(error)) else name
    return name
