"""The explorations. Each YAML file in conf/exploration names a function here."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from rlrun.errors import InputError
from rlrun.exploration.schedules import Schedule, Shape, constant, decay, piecewise
from rlrun.jit import inlined
from rlrun.values import Array, NonNegative, Probability, Range, Whole

# Action values (−inf where an action does not exist), the schedule's level, and the probabilities to fill in.
PROBABILITIES = "void(float64[::1], float64, float64[::1])"

Knots = list[list[NonNegative]] | None
Unit = Literal["step", "episode"]


@inlined
def greatest(values: Array) -> float:
    best = -math.inf
    for value in values:
        best = value if value > best else best
    return best


@inlined
def epsilon_greedy_probabilities(values: Array, epsilon: float, out: Array) -> None:
    """Tied actions share the greedy probability, which breaks ties at random."""
    best, ties, allowed = greatest(values), 0, 0
    for value in values:
        allowed, ties = allowed + (value > -math.inf), ties + (value == best)
    explore, exploit = epsilon / allowed, (1 - epsilon) / ties
    for action in range(len(values)):
        out[action] = (explore if values[action] > -math.inf else 0.0) + (exploit if values[action] == best else 0.0)


@inlined
def softmax_probabilities(values: Array, temperature: float, out: Array) -> None:
    if temperature == 0:
        epsilon_greedy_probabilities(values, 0.0, out)
        return
    best, total = greatest(values), 0.0
    for action in range(len(values)):
        out[action] = math.exp((values[action] - best) / temperature)
        total += out[action]
    for action in range(len(values)):
        out[action] /= total


@dataclass(frozen=True)
class Exploration:
    schedule: Schedule | None  # None for the task's own behaviour policy
    scheduled: str = "epsilon"
    probabilities: Callable[[Array, float, Array], None] = epsilon_greedy_probabilities
    noise: Schedule = field(default_factory=lambda: constant(0))
    evaluation_epsilon: float = 0.0
    evaluation_samples: bool = False  # evaluate an actor's own distribution, and not its likeliest action
    heads: int = 1
    mask_probability: float = 1.0
    prior_scale: float = 0.0


def _schedule(
    name: str,
    start: float,
    final: float | None,
    steps: int | None,
    episodes: int | None,
    shape: Shape | None,
    knots: Knots,
    knot_unit: Unit,
) -> Schedule:
    if shape == "piecewise" or (shape is None and knots):
        return piecewise(knots, knot_unit == "episode", highest=1 if name == "epsilon" else math.inf)
    return decay(name, start, final, steps, episodes, shape)


def behavior() -> Exploration:
    return Exploration(None)


def greedy(evaluation_epsilon: Probability = 0.0) -> Exploration:
    return Exploration(constant(0), evaluation_epsilon=evaluation_epsilon)


def epsilon_greedy(
    epsilon: Probability = 0.1,
    final_epsilon: Probability | None = None,
    decay_steps: Whole | None = None,
    decay_episodes: Whole | None = None,
    schedule: Shape | None = None,
    knots: Knots = None,
    knot_unit: Unit = "step",
    evaluation_epsilon: Probability = 0.0,
    noise: NonNegative = 0.5,
    final_noise: NonNegative | None = None,
    noise_decay_steps: Whole | None = None,
    noise_decay_episodes: Whole | None = None,
    noise_schedule: Shape | None = None,
    noise_knots: Knots = None,
) -> Exploration:
    """With probability ε, a uniform action, or for continuous actions, added Gaussian noise."""
    if noise_schedule == "piecewise" or (noise_schedule is None and noise_knots):
        noises = piecewise(noise_knots, knot_unit == "episode", math.inf)
    else:
        noises = decay("noise", noise, final_noise, noise_decay_steps, noise_decay_episodes, noise_schedule, "noise_")
    epsilons = _schedule("epsilon", epsilon, final_epsilon, decay_steps, decay_episodes, schedule, knots, knot_unit)
    return Exploration(epsilons, noise=noises, evaluation_epsilon=evaluation_epsilon)


def softmax(
    temperature: NonNegative = 1.0,
    final_temperature: NonNegative | None = None,
    decay_steps: Whole | None = None,
    decay_episodes: Whole | None = None,
    schedule: Shape | None = None,
    knots: Knots = None,
    knot_unit: Unit = "step",
    evaluation_epsilon: Probability = 0.0,
) -> Exploration:
    keys = (temperature, final_temperature, decay_steps, decay_episodes, schedule, knots, knot_unit)
    temperatures = _schedule("temperature", *keys)
    return Exploration(temperatures, "temperature", softmax_probabilities, evaluation_epsilon=evaluation_epsilon)


def bootstrapped(
    heads: Annotated[int, Range(1, 1000)] = 20,
    mask_probability: Probability = 1.0,
    prior_scale: NonNegative = 1.0,
    epsilon: Probability = 0.0,
    final_epsilon: Probability | None = None,
    decay_steps: Whole | None = None,
    decay_episodes: Whole | None = None,
    schedule: Shape | None = None,
    knots: Knots = None,
    knot_unit: Unit = "step",
    evaluation_epsilon: Probability = 0.0,
) -> Exploration:
    """An ensemble with random priors. Osband, Aslanides and Cassirer, NeurIPS 2018."""
    if mask_probability == 0:
        raise InputError("With exploration.mask_probability=0 no head would ever learn. Use a value above 0.")
    keys = (epsilon, final_epsilon, decay_steps, decay_episodes, schedule, knots, knot_unit)
    single = epsilon_greedy(*keys, evaluation_epsilon)
    return replace(single, heads=heads, mask_probability=mask_probability, prior_scale=prior_scale)


def policy(evaluation: Literal["greedy", "sample"] = "greedy", noise: NonNegative = 0.5) -> Exploration:
    """The actor's own distribution: a softmax at temperature 1, or a Gaussian on every step."""
    samples = evaluation == "sample"
    return Exploration(constant(1), "temperature", softmax_probabilities, constant(noise), evaluation_samples=samples)
