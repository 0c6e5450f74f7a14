"""How one thread's time is shared between machine code, and the Python and NumPy around it."""

from collections import Counter
from dataclasses import replace
from unittest.mock import patch

from rlrun.compiler.python import calling
from rlrun.training.prediction.problem import Prediction
from rlrun.training.prediction.trajectory import Trajectory
from tests.benchmarks import control, prediction
from tests.benchmarks.timing import engine_run, timed


def cases():
    for case in control.CASES:
        yield case.name, control.timed_part(case), "length"
    for case in [*prediction.grid_cases(), *prediction.other_cases()]:
        yield case.name, prediction.timed_part(case), "rmsve"


def measure(case):
    name, part, metric = case
    if isinstance(part.problem, Prediction):
        part.problem.config = replace(part.problem.config, early_stop=False)
    engine_run(part, 1, metric)
    seconds = Counter()

    def timed_run(form, *arguments, run=calling.Form.run):
        activity = "sampling" if form in calling._forms[Trajectory._follow] else "learning and scoring"
        seconds[activity] += timed(lambda: run(form, *arguments))[0]

    with patch.object(calling.Form, "run", timed_run):
        total = timed(lambda: engine_run(part, 1, metric))[0]
    shares = {key: seconds[key] for key in ("sampling", "learning and scoring")} | {"the rest": total - seconds.total()}
    return {"work": name} | {key: f"{own / total:.0%}" for key, own in shares.items()}
