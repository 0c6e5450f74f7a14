"""How one thread's time is shared between machine code, and the Python and NumPy around it."""

from collections import Counter
from dataclasses import replace
from unittest.mock import patch

from rlrun.compiler.python import calling
from tests.benchmarks import control, prediction
from tests.benchmarks.timing import engine_run, timed

LOOPS = {"Trajectory.follow": "sampling"}  # every other compiled loop learns


def cases():
    for case in control.CASES:
        yield case.name, control.timed_part(case), "length"
    for case in [*prediction.grid_cases(), *prediction.other_cases()]:
        yield case.name, prediction.timed_part(case), "rmsve"


def measure(case):
    (name, part, metric), seconds, form_of = case, Counter(), calling._form

    def timed_form(function, arguments):
        form = form_of(function, arguments)

        def kernel(*words):
            own, status = timed(lambda: form.kernel(*words))
            seconds[LOOPS.get(function.__qualname__, "learning")] += own
            return status

        return replace(form, kernel=kernel)

    part.problem.early_stop = False
    engine_run(part, 1, metric)
    with patch.object(calling, "_form", timed_form):
        total = timed(lambda: engine_run(part, 1, metric))[0]
    shares = {"sampling": seconds["sampling"], "learning": seconds["learning"], "the rest": total - seconds.total()}
    return {"work": name} | {key: f"{own / total:.0%}" for key, own in shares.items()}
