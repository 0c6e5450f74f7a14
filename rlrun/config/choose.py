"""Choosing a way of learning, and an option for each group that the user has not named."""

from collections.abc import Sequence

from rlrun.config.keys import RUN_KEYS
from rlrun.config.layers import Layer, Source, merge
from rlrun.config.option import Option
from rlrun.config.options import Options
from rlrun.config.protocol import protocol_layers
from rlrun.errors import InputError
from rlrun.modes import Mode
from rlrun.tasks.task import ControlTask, PredictionTask, Task, is_continuing, is_differential, simulator_of
from rlrun.values import Values

_STEPS_OF_CONTINUING_CONTROL = 100_000
MODE_NAMES = {
    Mode.PREDICTION: "prediction",
    Mode.ACTION_VALUES: "control with action values",
    Mode.DISCRETE_ACTOR: "control with an actor",
    Mode.CONTINUOUS_ACTOR: "control with continuous actions",
}


def choose_mode(task: Option, modes: list[Mode], named: Sequence[Option], options: Options) -> Mode:
    """Of the task's ways of learning that fit all the named options, one that an option prefers, or the first."""
    settled = [task]
    for option in named:
        fitting = [mode for mode in modes if mode in option.modes]
        if not fitting:
            others = [one.name for one in options.all(option.group) if set(one.modes) & set(modes)]
            raise InputError(
                f"{option} is for {_either(option.modes)}, but {' '.join(map(str, settled))} is {_either(modes)}. "
                f"The choices of {option.group} that work there: {', '.join(others)}."
            )
        modes = fitting
        settled.append(option)
    for option in named:
        if option.prefers in modes:
            return option.prefers
    return modes[0]


def default_network(task: Option, mode: Mode, options: Options) -> Option:
    """The network that the task's protocol chooses, or else the one of conf/config.yaml."""
    usual = Layer({"network": options.catalog.defaults["network"]}, Source.DEFAULT)
    values = merge([usual, *protocol_layers(task)], {"mode": mode}).values
    return options.get("network", values["network"])


def run_layer(options: Options) -> Layer:
    """The defaults of `runs`, `steps` and the like, from conf/config.yaml."""
    return Layer({key: options.catalog.defaults[key] for key in RUN_KEYS}, Source.DEFAULT)


def mode_layer(mode: Mode, options: Options) -> Layer:
    """What conf/config.yaml has for one way of learning: its usual options, and the length of a run."""
    return Layer(options.catalog.defaults["modes"][mode], Source.DEFAULT)


def continuing_layer(mode: Mode, view: Task) -> Layer:
    """A continuing task has no episodes to count, and with no discount it needs a learner of the reward rate."""
    values: Values = {}
    if is_continuing(view) and mode is not Mode.PREDICTION:
        values["steps"] = _STEPS_OF_CONTINUING_CONTROL
    if is_differential(view) and mode in (Mode.PREDICTION, Mode.ACTION_VALUES):
        values["learner"] = "differential_td"
    return Layer(values, Source.DEFAULT)


def unfit_keys(view: Task) -> list[str]:
    """The keys that a learner's file may turn on for all tasks, and that this task would refuse."""
    keys = []
    simulator = simulator_of(view)
    if simulator is None or simulator.network_inputs(slots=0).is_discrete.all():
        keys.append("network.normalize")
    if isinstance(view, PredictionTask) or is_differential(view):
        keys.append("agent.scale_rewards")
    return keys


def off_policy_layer(mode: Mode, learner: Option, view: Task) -> Layer:
    """An off-policy actor learns from single steps, and follows the task's behaviour if there is one."""
    if mode is not Mode.DISCRETE_ACTOR or not learner.off_policy:
        return Layer({}, Source.DEFAULT)
    if isinstance(view, ControlTask) and view.behavior is not None:
        return Layer({"target.n": 1, "exploration": "behavior"}, Source.DEFAULT)
    return Layer({"target.n": 1}, Source.DEFAULT)


def _either(modes: Sequence[Mode]) -> str:
    return " or ".join(MODE_NAMES[mode] for mode in modes)
