"""A job of a results folder, resolved again from today's files."""

from dataclasses import replace

from rlrun.config.layers import Layer, Source
from rlrun.config.options import Options
from rlrun.config.resolve import Resolver
from rlrun.job import Job
from rlrun.problems.factory import ProblemFactory
from rlrun.values import Array, Sweep, Values


def as_it_is_today(stored: Job, held: Array, changes: Values, options: Options, factory: ProblemFactory) -> Job:
    """The completed job that a stored one's keys give now, at the first of its `held` settings.

    `changes` replaces some keys, such as a path that has moved, or a choice that is a Python object.
    """
    keys = {"network": "none"} | stored.config | changes | {"runs": stored.runs}
    if len(held):
        keys |= dict(zip(stored.parameters, held[0].tolist(), strict=True))
    values = {key: Sweep([value]) if isinstance(value, list) else value for key, value in keys.items()}  # no sweeps
    resolver = Resolver([[Layer(values, Source.COMMAND)]], options, factory.builder, only=stored.mode)
    (job,) = resolver.resolve().jobs
    return factory.completed(replace(job, pinned_metrics=stored.metrics_as_typed), stored.fresh_runs)
