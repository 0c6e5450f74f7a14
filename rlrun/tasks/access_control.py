"""The access-control queue. Sutton and Barto, second edition, Example 10.2."""

import math

import numpy as np

from rlrun.tasks.environment import NO_LIMIT
from rlrun.tasks.model import Model, Outcome
from rlrun.tasks.task import ControlTask, Discount, World

SERVERS = 10
PAYMENTS = (1, 2, 4, 8)  # the next customer offers each with equal chance
FREEING = 0.06  # the chance that a busy server becomes free in a step
ACTIONS = ("reject", "accept")
REJECT, ACCEPT = range(2)


def access_control(gamma: Discount = 1.0) -> ControlTask:
    """Accept or reject one customer after another, for ever, with the discount `gamma`.

    Accepting earns the customer's payment and takes a server, so it needs a free one. A state is the payment on offer
    and the number of free servers. At the start all are free.
    """
    names = []
    outcomes = []
    start = np.zeros(len(PAYMENTS) * (SERVERS + 1))
    for payment in PAYMENTS:
        start[_state(payment, SERVERS)] = 1
        for free in range(SERVERS + 1):
            names.append(f"pays {payment}, {free} free")
            state = _state(payment, free)
            outcomes += _outcomes(state, REJECT, free, reward=0)
            if free > 0:
                outcomes += _outcomes(state, ACCEPT, free - 1, reward=payment)
    model = Model(names, ACTIONS, start, outcomes)
    return ControlTask(gamma, World(model), max_steps=NO_LIMIT, continuing=True)


def _state(payment: int, free: int) -> int:
    return PAYMENTS.index(payment) * (SERVERS + 1) + free


def _outcomes(state: int, action: int, still_free: int, reward: float) -> list[Outcome]:
    """After the action, any busy server may become free, even one that was just taken. Then a new customer comes."""
    busy = SERVERS - still_free
    outcomes = []
    for freed in range(busy + 1):
        chance = math.comb(busy, freed) * FREEING**freed * (1 - FREEING) ** (busy - freed)
        for payment in PAYMENTS:
            next_state = _state(payment, still_free + freed)
            outcomes.append(Outcome(state, action, chance / len(PAYMENTS), next_state, reward))
    return outcomes
