"""Runs the code that a results folder keeps, in a process of its own.

Two commands of one folder may have other code under the same module names, and the caller may have a third version.
So each command gets a new process, which works in its mirror and imports from there.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import IO, Concatenate, ParamSpec, Self, TypeVar

from threadpoolctl import threadpool_limits

from rlrun.errors import InputError
from rlrun.files import search_path
from rlrun.job import Job
from rlrun.sweep.mirror import Mirror
from rlrun.sweep.progress import Failure, Listener
from rlrun.sweep.repetition import Repetition
from rlrun.values import Value

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class KeptCode:
    """The caller's side. It sends calls through the process's standard input, and reads the answers from its output."""

    def __init__(self, mirror: Mirror, jobs: Sequence[Job]) -> None:
        """`jobs` are the stored jobs that the mirror's command ran. The process starts with the first call."""
        self.mirror = mirror
        self.jobs = list(jobs)
        self.listener: Listener | None = None  # is told how the process's work goes
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def call(
        self,
        function: Callable[Concatenate[Repetition, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Call a function there, with the process's Repetition as its first argument."""
        if self._process is None:
            self._start()
        result: Result = self._ask((function, arguments, keywords))
        return result

    def stop(self) -> None:
        """End the process, in the middle of its work if need be. A later call starts another."""
        if self._process:
            with self._process:
                self._process.kill()
            self._process = None

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            cwd=self.mirror.place(self.mirror.command.working_folder),
            env=os.environ | {"PYTHONPATH": search_path()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ask((self.mirror, self.jobs))

    def _ask(self, question: object) -> Value:
        assert self._process and self._process.stdin and self._process.stdout
        _send(self._process.stdin, question)
        while True:
            try:
                kind, *content = pickle.load(self._process.stdout)
            except EOFError:
                raise OSError(f"The process that ran the kept code ended with status {self._process.wait()}") from None
            if kind == "result":
                return content[0]
            if kind == "error":
                raise content[0]
            if self.listener:
                getattr(self.listener, kind)(*content)


class _Relay:
    """The process's listener, which passes all on to the caller's."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe

    def advance(self, runs: float) -> None:
        _send(self._pipe, ("advance", runs))

    def say(self, text: str) -> None:
        _send(self._pipe, ("say", text))

    def fail(self, key: str, failure: Failure) -> None:
        _send(self._pipe, ("fail", key, failure))


def serve() -> None:
    """The process's side. It answers calls until it is ended, or its caller is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller acts on Ctrl-C
    questions = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the kept code prints must not mix with the answers
    try:
        mirror, jobs = pickle.load(questions)
        sys.path[:0] = mirror.import_folders()
        with threadpool_limits(1), Repetition.of(mirror, jobs, _Relay(answers)) as repetition:
            _send(answers, ("result", None))
            while True:
                function, arguments, keywords = pickle.load(questions)
                _send(answers, ("result", function(repetition, *arguments, **keywords)))
    except (EOFError, BrokenPipeError):
        os._exit(1)
    except InputError as error:
        _send(answers, ("error", InputError(str(error))))
    except OSError as error:
        _send(answers, ("error", OSError(str(error))))


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
