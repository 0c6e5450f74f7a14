"""A job of a results folder, resolved again from today's files."""

from contextlib import suppress
from dataclasses import replace

from rlrun.config.layers import Layer, Source
from rlrun.config.options import Options
from rlrun.config.resolve import Resolver
from rlrun.errors import InputError
from rlrun.job import Job
from rlrun.problems.factory import ProblemFactory
from rlrun.values import Array, Sweep, Values


def as_it_is_today(stored: Job, held: Array, changes: Values, options: Options, factory: ProblemFactory) -> Job:
    """The completed job that a stored one's keys give now, at the first of its `held` settings.

    `changes` replaces some keys, such as a path that has moved, or a choice that is a Python object.
    """
    keys = {"network": "none"} | stored.config | changes | {"runs": stored.runs}
    if len(held):
        setting = dict(zip(stored.parameters, held[0].tolist(), strict=True))
        with suppress(InputError):  # an edited learner may no longer take that setting
            return _completed(stored, keys | setting, options, factory)
    return _completed(stored, keys, options, factory)


def _completed(stored: Job, keys: Values, options: Options, factory: ProblemFactory) -> Job:
    values = {}
    for key, value in keys.items():
        values[key] = Sweep([value]) if isinstance(value, list) else value  # a stored list is one value
    resolver = Resolver([[Layer(values, Source.COMMAND)]], options, factory.builder, only=stored.mode)
    (job,) = resolver.resolve().jobs
    return factory.completed(replace(job, pinned_metrics=stored.metrics_as_typed), stored.fresh_runs)
