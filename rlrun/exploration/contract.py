"""What an exploration can read, which keys it has, and where it fits."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal

from rlrun.choice import Keys, arguments_for, hints_of, mistake, own_keys, reads_of
from rlrun.compiler.origin import is_users
from rlrun.errors import InputError, blame, nearest
from rlrun.exploration.purity import may_change_memory
from rlrun.exploration.schedules import Schedule, read_schedule, schedule_keys
from rlrun.modes import Mode
from rlrun.values import NonNegative, Probability, Range

_EVERYWHERE = {"state", "first", "rng", "memory"}
PROVIDED = {
    Mode.PREDICTION: {*_EVERYWHERE, "allowed", "greedy", "behavior"},
    Mode.ACTION_VALUES: {*_EVERYWHERE, "allowed", "greedy", "behavior", "q"},
    Mode.DISCRETE_ACTOR: {*_EVERYWHERE, "allowed", "behavior", "actor"},
    Mode.CONTINUOUS_ACTOR: {*_EVERYWHERE, "mean", "scale"},
}
INPUTS = sorted(set.union(*PROVIDED.values()))
# These shape the agent around the function. Any exploration gets one as a key by giving it a default in its YAML file.
AGENT_KEYS = {
    "heads": Annotated[int, Range(1, 1000)],
    "mask_probability": Probability,
    "prior_scale": NonNegative,
    "evaluation_epsilon": Probability,
    "evaluation": Literal["greedy", "sample"],
}


@dataclass(frozen=True)
class Exploration:
    """An exploration with the values of its keys."""

    name: str
    function: Callable[..., Any]
    values: Mapping[str, Any]  # a `Schedule` for each key that changes
    scheduled: Sequence[str] = ()  # the keys that are also metrics
    heads: int = 1
    mask_probability: float = 1.0
    prior_scale: float = 0.0
    evaluation_epsilon: float = 0.0
    evaluation: str = "greedy"

    @cached_property
    def reads(self) -> tuple[str, ...]:
        return reads_of(self.function, INPUTS)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(arguments_for(self.function, self.values))

    @property
    def is_users(self) -> bool:
        return is_users(self.function)

    @property
    def schedules(self) -> dict[str, Schedule]:
        return {name: value for name, value in self.values.items() if isinstance(value, Schedule)}

    @cached_property
    def memory_type(self) -> type | None:
        if "memory" in self.reads and not inspect.isclass(hints_of(self.function).get("memory")):
            raise mistake(self.function, "needs its memory annotated with the class that makes it.")
        return hints_of(self.function).get("memory")

    @property
    def needs_states(self) -> bool:
        counts_states = self.memory_type is not None and "states" in inspect.signature(self.memory_type).parameters
        return "state" in self.reads or counts_states

    @cached_property
    def is_pure(self) -> bool:
        """Whether it can be asked about any state, at any time, and be none the different for it."""
        if {"rng", "first"} & set(self.reads):
            return False
        return not self.memory_type or not may_change_memory(self.function, self.memory_type)

    def new_memory(self, states: int, actions: int) -> Any:
        cls = self.memory_type
        if cls is None:
            return None
        try:
            return cls(**arguments_for(cls, {**self.values, "states": states, "actions": actions}))
        except Exception as error:
            offered = ", ".join(["states", "actions", *self.values])
            raise InputError(
                f"{blame(error, self.function.__code__.co_filename)}\n{cls.__name__} can take these by name: {offered}."
            ) from error


@dataclass(frozen=True)
class ExplorationDefinition:
    """What an exploration's YAML file says. Of its functions, the first that fits a way of learning serves it."""

    functions: Sequence[Callable[..., Any]]
    declared: Sequence[str] = ()  # the names that it gives defaults to
    scheduled: Sequence[str] = ()
    fixed: Mapping[str, float] = field(default_factory=dict)  # arguments that are no keys

    def function_for(self, mode: Mode) -> Callable[..., Any] | None:
        for function in self.functions:
            reads = set(reads_of(function, INPUTS))
            if reads <= PROVIDED[mode] and ("mean" in reads) == (mode is Mode.CONTINUOUS_ACTOR):
                return function
        return None

    @property
    def modes(self) -> tuple[Mode, ...]:
        modes = [Mode.ACTION_VALUES] if "heads" in self.declared else list(Mode)
        if not (fitting := tuple(mode for mode in modes if self.function_for(mode))):
            raise mistake(self.functions[0], "reads inputs that no one way of learning provides.")
        return fitting

    @property
    def _own_keys(self) -> Keys:
        keys = {name: key for function in reversed(self.functions) for name, key in own_keys(function, INPUTS).items()}
        return {name: key for name, key in keys.items() if name not in self.fixed}

    @property
    def _scheduled(self) -> dict[str, Any]:
        keys = self._own_keys
        for name in self.scheduled:
            if name not in keys:
                raise InputError(f"scheduled has {name}, which is not a key of its function. {nearest(name, keys)}")
        return {name: keys[name][0] for name in self.scheduled}

    @property
    def keys(self) -> Keys:
        declared = {name: (AGENT_KEYS[name], None) for name in self.declared if name in AGENT_KEYS}
        return self._own_keys | schedule_keys(self._scheduled) | declared

    def build(self, name: str, values: Mapping[str, Any], mode: Mode) -> Exploration:
        function, scheduled = self.function_for(mode), self._scheduled
        assert function
        if values.get("mask_probability") == 0:
            raise InputError("With exploration.mask_probability=0 no head would ever learn. Use a value above 0.")
        if mode is Mode.CONTINUOUS_ACTOR and is_users(function):
            for key in ("evaluation", "evaluation_epsilon"):
                if values.get(key) not in (None, "greedy", 0):
                    raise InputError(
                        f"exploration={name} is evaluated by the actor's mean. Leave out exploration.{key}."
                    )
        levels = {key: read_schedule(key, scheduled, values) for key in scheduled}
        own = arguments_for(function, {**values, **levels}) | {key: float(value) for key, value in self.fixed.items()}
        metrics = [key for key in own if key in (*scheduled, *self.fixed, "noise")]
        return Exploration(name, function, own, metrics, **{key: values[key] for key in AGENT_KEYS if key in values})
