"""A process that is held to one core, where JAX's threads cannot spread."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib import import_module

from tests.benchmarks.timing import timed


def _hold():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def _compiled(module, *arguments):
    return import_module(f"tests.benchmarks.{module}").compiled(*arguments)


@cache
def _warmed_up(*call):
    function = _compiled(*call)
    function()
    return function


def _timed(*call):
    return timed(_warmed_up(*call))


def _result(*call):
    return _compiled(*call)()


class OneCore(ProcessPoolExecutor):
    def __init__(self):
        if not hasattr(os, "sched_setaffinity"):
            raise SystemExit("This comparison needs Linux, which can hold a process to one core.")
        super().__init__(1, multiprocessing.get_context("spawn"), _hold)

    def timed(self, module, *arguments):
        """The seconds and the result of the function that the module's `compiled` gives."""
        return self.submit(_timed, module, *arguments).result()

    def result(self, module, *arguments):
        """That function's result alone, which needs no call to warm it up."""
        return self.submit(_result, module, *arguments).result()
