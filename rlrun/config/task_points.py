"""The values of a task's keys, which are needed before all others.

Only a task that has been built tells whether it is for prediction or for control, and so which learner it gets by
default. So `task.size=[10,20]` is multiplied out first, into two *points*, and each point is then resolved by itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rlrun.config.keys import RUN_KEYS
from rlrun.config.kwargs import usual_kwargs, with_kwargs
from rlrun.config.limits import MAX_JOBS, refuse_over
from rlrun.config.option import Option
from rlrun.config.space import SAMPLE, Point, Space
from rlrun.values import KWARGS, Values


class TaskPoint(NamedTuple):
    """One value for each of a task's keys."""

    task: Option  # with a key for each of its kwargs
    values: Point
    # The values that the user's sweeps have here, which the point's jobs must keep to. With `task.seed=${seed}` and
    # `seed=[0,1]`, the point of task.seed=1 holds seed at 1.
    held: Point
    known_kwargs: list[str]  # the keys of all the arguments that its environment takes


def task_points(
    task: Option, named: Sequence[Option], values: Values, requested: Values, constants: Values
) -> Iterator[TaskPoint]:
    """Each combination of the task's keys. `values` has all the merged keys, and `requested` those of the user's."""
    other_keys = dict(RUN_KEYS)  # a task's key can refer to these by `${...}`
    for option in named:
        other_keys |= option.keys_in_any_mode

    # There are two rounds, since a key such as task.id decides which `task.kwargs.NAME` there are.
    plain_keys = [key for key in task.keys if key != KWARGS]
    for without_kwargs in _points(Space(other_keys | task.keys, values, constants), plain_keys, fixed={}):
        usual = usual_kwargs(task.keys, without_kwargs)
        all_keys = with_kwargs(task.keys, values, usual)
        space = Space(other_keys | all_keys, values | {KWARGS: None}, constants)
        for point in _points(space, list(all_keys), fixed=without_kwargs):
            task_values = {key: point[key] for key in all_keys}
            yield TaskPoint(replace(task, keys=all_keys), task_values, _held(point, space, requested), list(usual))


def _points(space: Space, keys: list[str], fixed: Point) -> Iterator[Point]:
    refuse_over(space.size(keys, fixed), MAX_JOBS, "jobs or more", "Sweep fewer keys of the task.")
    return space.points(keys, fixed)


def _held(point: Point, space: Space, requested: Values) -> Point:
    held = {}
    for key, value in point.items():
        is_the_users = key in requested or key == SAMPLE
        if is_the_users and not space.formulas(key):
            held[key] = value
    return held
