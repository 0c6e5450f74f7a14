"""What an exploration can read, which keys it has, and where it fits."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal

from rlrun.choice import Keys, KeyValues, arguments_for, own_keys, reads_of
from rlrun.compiler.origin import is_users
from rlrun.errors import InputError, blame, nearest
from rlrun.exploration.probabilities import Action
from rlrun.exploration.purity import may_change_memory
from rlrun.exploration.schedules import Schedule, read_schedule, schedule_keys
from rlrun.exploration.step_reads import may_read_observations
from rlrun.modes import Mode
from rlrun.signatures import hints_of, mistake, signature
from rlrun.values import Array, Key, NonNegative, Probability, Range

ExplorationFunction = Callable[..., Array | Action]

# The inputs that each way of learning provides. docs/own-exploration.md says what each one holds.
_EVERYWHERE = {"state", "observation", "first", "rng", "memory"}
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
    function: ExplorationFunction
    values: KeyValues  # with a `Schedule` for each key that changes
    scheduled: Sequence[str] = ()  # the keys that are also metrics
    observation_size: int = 0  # of the task's observations, or 0 if it has none
    heads: int = 1  # separate estimates of the action values, one of which acts in each episode
    mask_probability: float = 1.0  # the chance that a head learns from a step
    prior_scale: float = 0.0  # the size of the fixed random function that is added to each head
    evaluation_epsilon: float = 0.0
    evaluation: str = "greedy"

    @cached_property
    def reads(self) -> tuple[str, ...]:
        """The names of the inputs that the function takes."""
        return reads_of(self.function, INPUTS)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The names of the keys that the function takes."""
        return tuple(arguments_for(self.function, self.values))

    @property
    def is_users(self) -> bool:
        """Whether a user wrote the function, so that its results need checking."""
        return is_users(self.function)

    @property
    def schedules(self) -> dict[str, Schedule]:
        """The schedule of each key that changes during a run."""
        return {name: value for name, value in self.values.items() if isinstance(value, Schedule)}

    @cached_property
    def memory_type(self) -> type | None:
        """The class of the function's `memory` argument, or None if it has none."""
        annotation = hints_of(self.function).get("memory")
        if "memory" in self.reads and not inspect.isclass(annotation):
            raise mistake(self.function, "needs its memory annotated with the class that makes it.")
        return annotation

    @property
    def needs_states(self) -> bool:
        """Whether the function or its memory needs numbered states, which only a finite task has."""
        if self.memory_type is not None and "states" in signature(self.memory_type).parameters:
            return True
        return "state" in self.reads

    @property
    def needs_observations(self) -> bool:
        """Whether the function or its memory needs observations, which only a simulator has."""
        if self.memory_type is not None and "observation_size" in signature(self.memory_type).parameters:
            return True
        return "observation" in self.reads

    @cached_property
    def observed_in_steps(self) -> int:
        """The size of the observations that a step must carry for its memory, or 0 if it need carry none."""
        if self.memory_type is not None and may_read_observations(self.memory_type):
            return self.observation_size
        return 0

    @cached_property
    def gives_bonus(self) -> bool:
        """Whether its memory has the method `bonus(step)`, whose result is added to the reward that is learned from."""
        method = getattr(self.memory_type, "bonus", None)
        if not callable(method):
            return False
        if list(signature(method).parameters)[1:] == ["step"]:
            return True
        if "bonus" in self.function.__code__.co_names:  # the function calls it, for a purpose of its own
            return False
        raise mistake(self.function, "has a memory whose `bonus` is not `def bonus(self, step)`. Change or rename it.")

    @cached_property
    def is_pure(self) -> bool:
        """Whether it can be asked about any state, at any time, without that changing the run."""
        if "rng" in self.reads or "first" in self.reads:
            return False
        if self.memory_type is None:
            return True
        return not may_change_memory(self.function, self.memory_type)

    def new_memory(self, states: int, actions: int) -> Any:
        """Return a new object of the memory's class, or None if the function has no memory."""
        cls = self.memory_type
        if cls is None:
            return None
        offered = {**self.values, "states": states, "actions": actions, "observation_size": self.observation_size}
        try:
            return cls(**arguments_for(cls, offered))
        except Exception as error:
            cause = blame(error, self.function.__code__.co_filename)
            names = ", ".join(["states", "actions", "observation_size", *self.values])
            raise InputError(f"{cause}\n{cls.__name__} can take these by name: {names}.") from error


@dataclass(frozen=True)
class ExplorationDefinition:
    """What an exploration's YAML file says."""

    functions: Sequence[ExplorationFunction]  # the main one, and perhaps another for continuous actions
    declared: Sequence[str] = ()  # the names that the file gives defaults to
    scheduled: Sequence[str] = ()  # the keys that can follow a schedule
    fixed: Mapping[str, float] = field(default_factory=dict)  # arguments that are no keys

    def function_for(self, mode: Mode) -> ExplorationFunction | None:
        """Return the first of its functions that fits a way of learning, or None if none does."""
        for function in self.functions:
            reads = set(reads_of(function, INPUTS))
            if mode is Mode.CONTINUOUS_ACTOR and "mean" not in reads:
                continue  # it gives probabilities, and no continuous action
            if reads <= PROVIDED[mode]:
                return function
        return None

    @property
    def modes(self) -> tuple[Mode, ...]:
        """The ways of learning that it fits."""
        candidates = [Mode.ACTION_VALUES] if "heads" in self.declared else list(Mode)
        fitting = tuple(mode for mode in candidates if self.function_for(mode))
        if not fitting:
            raise mistake(self.functions[0], "reads inputs that no one way of learning provides.")
        return fitting

    @property
    def keys(self) -> Keys:
        """All its config keys: its functions' own, their schedules', and those that shape the agent."""
        agent_keys = {name: Key(AGENT_KEYS[name], None) for name in self.declared if name in AGENT_KEYS}
        return self._own_keys() | schedule_keys(self._scheduled_keys()) | agent_keys

    def build(self, name: str, values: KeyValues, mode: Mode, observation_size: int) -> Exploration:
        """Return the exploration for one way of learning on some task, with these values of its keys."""
        function = self.function_for(mode)
        assert function is not None
        scheduled = self._scheduled_keys()
        if values.get("mask_probability") == 0:
            raise InputError("With exploration.mask_probability=0 no head would ever learn. Use a value above 0.")
        if mode is Mode.CONTINUOUS_ACTOR and is_users(function):
            _refuse_evaluation_keys(name, values)

        schedules = {key: read_schedule(key, scheduled, values) for key in scheduled}
        arguments = dict(arguments_for(function, {**values, **schedules}))
        for key, value in self.fixed.items():
            arguments[key] = float(value)
        metrics = [key for key in arguments if key in (*scheduled, *self.fixed, "noise")]
        agent_values = {key: values[key] for key in AGENT_KEYS if key in values}
        exploration = Exploration(name, function, arguments, metrics, observation_size, **agent_values)
        if exploration.needs_observations and observation_size == 0:
            raise InputError(
                f"exploration={name} reads `observation` or `observation_size`, so it needs a simulator. "
                "On a finite task it can read the state's number, as `state`."
            )
        if exploration.gives_bonus and mode is Mode.PREDICTION:
            raise InputError(
                f"exploration={name} has a `bonus`, which is for control. In prediction it would change the values "
                "that are to be learned."
            )
        return exploration

    def _own_keys(self) -> Keys:
        keys: Keys = {}
        for function in reversed(self.functions):  # so that the first function's defaults win
            keys |= own_keys(function, INPUTS)
        return {name: key for name, key in keys.items() if name not in self.fixed}

    def _scheduled_keys(self) -> Keys:
        keys = self._own_keys()
        for name in self.scheduled:
            if name not in keys:
                raise InputError(f"scheduled has {name}, which is not a key of its function. {nearest(name, keys)}")
        return {name: keys[name] for name in self.scheduled}


def _refuse_evaluation_keys(name: str, values: KeyValues) -> None:
    for key in ("evaluation", "evaluation_epsilon"):
        if values.get(key) not in (None, "greedy", 0):
            raise InputError(f"exploration={name} is evaluated by the actor's mean. Leave out exploration.{key}.")
