"""The closed loop. It is compiled for each combination of a task, an exploration, a target and a learner."""

from collections.abc import Callable

from rlrun.tasks.environment import Environment
from rlrun.training.control.agent import Agent
from rlrun.training.control.log import EpisodeLog
from rlrun.values import Array

# `halt` is an array of one flag. Another thread sets it, as on Ctrl-C, to stop compiled code that is running.
Probe = Callable[[Agent, Array], float]  # it takes an agent between its steps, and `halt`, and measures the agent
Probes = tuple[tuple[Probe, Array], ...]  # each with the curve that it fills in


def train(agent: Agent, environment: Environment, log: EpisodeLog, until: int, halt: Array) -> None:
    """Go on until so many episodes or steps are done, or the values diverge."""
    while log.time < until and not agent.estimates.diverged and not halt[0]:
        state = environment.state
        if environment.length == 0:
            agent.start_episode()
            log.start_episode(agent)
        step = agent.act(state)
        environment.step(step)
        log.record(agent, step, environment.own_reward(step))
        agent.learn_from(step)
        if step.ended and not agent.estimates.diverged:
            agent.end_episode()
            log.end_episode()


def run(agent: Agent, environment: Environment, log: EpisodeLog, points: Array, probes: Probes, halt: Array) -> None:
    """Train up to each point, and there fill in each probe's curve, unless that is empty."""
    for index in range(len(points)):
        train(agent, environment, log, points[index], halt)
        if points[index] == log.length:
            agent.estimates.check_weights()
        if agent.estimates.diverged or halt[0]:
            return
        for probe, curve in probes:
            if len(curve):
                curve[index] = probe(agent, halt)
                agent.estimates.diverged = False  # measuring a run must never change its course
