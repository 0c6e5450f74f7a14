"""A learner's function in the form that the engine runs: named values in, named values out."""

import inspect
import math
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, get_type_hints

import numpy as np

from rlrun.errors import InputError
from rlrun.learners.contract import ActorTransition, Parameters, Role, Transition

EMPHASIS_ERROR = "emphasis error"  # not an identifier, so no learner's field can clash with it
ADAGRAD_EPSILON = 1e-8
_RANK_NAMES = ("a number", "a vector", "a matrix")


def blame(error: BaseException, filename: str) -> InputError:
    """Reword a mistake in a user's learner so that it points at their line."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    if isinstance(error, SyntaxError):
        return InputError(f"{error.filename}, line {error.lineno}: {error.msg}\n    {(error.text or '').strip()}")
    place, line = (f", line {frames[-1].lineno}", f"\n    {frames[-1].line}") if frames else ("", "")
    return InputError(f"{filename}{place}: {str(error) or type(error).__name__}{line}")


@dataclass(frozen=True)
class Rule:
    """A learner's update, with the step-size rule and the emphasis error wrapped around it.

    Inputs are named as the learner sees them: `s.w`, `t.reward`, `p.alpha`.
    """

    update: Callable[..., Any]
    parameters: tuple[str, ...]
    adagrad: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # field -> the factors of its step size
    measures_emphasis: bool = False

    @cached_property
    def state_type(self) -> Any:
        arguments = list(inspect.signature(self.update).parameters)
        try:
            hint = get_type_hints(self.update).get(arguments[0]) if len(arguments) == 3 else None
        except NameError as error:
            raise self.mistake(f"has an annotation that cannot be read: {error}") from error
        if not hasattr(hint, "_fields"):
            raise self.mistake("must take (state, transition, parameters), with the state annotated as a NamedTuple")
        return hint

    @cached_property
    def own_roles(self) -> dict[str, Role]:
        hints = get_type_hints(self.state_type, self.update.__globals__, include_extras=True)
        roles = {name: getattr(hints.get(name), "__metadata__", [None])[0] for name in self.state_type._fields}
        for name, role in roles.items():
            if not isinstance(role, Role):
                raise self.mistake(f"needs its state's {name} annotated as one of {', '.join(r.value for r in Role)}")
        if roles.get("w") is not Role.WEIGHTS and not self.solves:
            raise self.mistake("needs the field `w: Weights` in its state, for the weights that are measured")
        return roles

    @cached_property
    def roles(self) -> dict[str, Role]:
        """The learner's own fields and the wrappers', ordered by rank as they lie in memory."""
        roles = self.own_roles | {f"{name} squares": Role.WEIGHTS for name in self.adagrad}
        if self.measures_emphasis:
            roles[EMPHASIS_ERROR] = Role.SCALAR
        return dict(sorted(roles.items(), key=lambda item: item[1].rank))

    @property
    def solves(self) -> bool:
        return hasattr(self.state_type, "solve")

    @cached_property
    def emphasis_field(self) -> str | None:
        return next((name for name, role in self.own_roles.items() if role is Role.EMPHASIS), None)

    @cached_property
    def transition_type(self) -> type[Transition]:
        return ActorTransition if ActorTransition in get_type_hints(self.update).values() else Transition

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The new value of every field."""
        state = self.state_type(*(inputs[f"s.{name}"] for name in self.own_roles))
        t = self.transition_type(**{part.name: inputs[f"t.{part.name}"] for part in fields(self.transition_type)})
        try:
            result = self.update(state, t, Parameters(**{name: inputs[f"p.{name}"] for name in self.parameters}))
        except Exception as error:
            raise blame(error, self.update.__code__.co_filename) from error
        if not isinstance(result, self.state_type):
            raise self.mistake(f"must return a {self.state_type.__name__}, not {type(result).__name__}")
        new = result._asdict()
        for name, role in self.own_roles.items():
            if (rank := getattr(new[name], "ndim", 0)) != role.rank or not _is_numeric(new[name]):
                found = _RANK_NAMES[min(rank, 2)] if _is_numeric(new[name]) else type(new[name]).__name__
                raise self.mistake(f"returns {found} for {name}, which must be {_RANK_NAMES[role.rank]}")
        for name, factors in self.adagrad.items():
            step_size = math.prod(inputs[f"p.{factor}"] for factor in factors)
            old, squares = inputs[f"s.{name}"], inputs[f"s.{name} squares"]
            new[name], new[f"{name} squares"] = _adagrad(old, new[name], squares, step_size)
        if self.measures_emphasis:
            new[EMPHASIS_ERROR] = inputs[f"s.{EMPHASIS_ERROR}"] + abs(new[self.emphasis_field] - t.exact_emphasis)
        return new

    def mistake(self, complaint: str) -> InputError:
        code = self.update.__code__
        return InputError(f"{code.co_filename}, line {code.co_firstlineno}: {code.co_name} {complaint}.")


def _is_numeric(value: Any) -> bool:
    return isinstance(value, int | float) or hasattr(value, "ndim")


def _adagrad(old: Any, new: Any, squares: Any, step_size: Any) -> tuple[Any, Any]:
    """Rescale the step αg that the learner took: S += g², and the step becomes αg / (√S + ε)."""
    step = new - old
    g = step / np.where(step_size > 0, step_size, 1)
    squares = squares + g * g
    return old + step / (np.sqrt(squares) + ADAGRAD_EPSILON), squares
