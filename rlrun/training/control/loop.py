"""The closed loop. It is compiled for each combination of a task, an exploration, a target and a learner."""

import numpy as np

from rlrun.tasks.environment import Environment
from rlrun.training.control.agent import Agent
from rlrun.training.control.log import EpisodeLog
from rlrun.training.control.observers import Observer
from rlrun.training.course import Course
from rlrun.values import Array


def train(agent: Agent, environment: Environment, log: EpisodeLog, until: int, last_step: int, halt: Array) -> None:
    """Go on until so many episodes or steps are done, or the values diverge. Pause at `last_step`."""
    while log.time < until and log.steps < last_step and not agent.estimates.diverged and not halt[0]:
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


def run(
    agent: Agent, environment: Environment, log: EpisodeLog, observers: tuple[Observer, ...], course: Course
) -> None:
    """Train as far as the course allows, and stop for each observer when it is due."""
    last_step = log.steps + course.steps
    for observer in observers:
        observer.timetable.find_next()
    while True:
        until = course.until
        for observer in observers:
            until = min(until, observer.timetable.due)
        train(agent, environment, log, until, last_step, course.halt)
        if agent.estimates.diverged or log.time < until:
            break
        for observer in observers:
            if observer.timetable.due == log.time:
                observer.look(agent, course.halt)
                agent.estimates.diverged = False  # measuring a run must never change its course
        if until == course.until or course.halt[0]:
            break
    _report(agent, log, observers, course)


def _report(agent: Agent, log: EpisodeLog, observers: tuple[Observer, ...], course: Course) -> None:
    reached = log.time
    for observer in observers:
        reached = min(reached, observer.timetable.due - 1)  # a halt may have cut its look short

    has_diverged = agent.estimates.diverged
    if has_diverged:
        reached = max(course.until, course.reached[0])  # it has nothing more to do on the way there
    elif reached == course.length:
        # No value has shown a divergence of a critic, or in the very last update.
        has_diverged = not agent.estimates.approximator.largest_weight() < agent.estimates.limit

    course.reached[0] = reached
    course.last_sound[0] = min(log.time, course.length - 1) if has_diverged else np.inf
    course.has_learned[0] = agent.has_learned
