"""Random numbers. Each purpose within each run has its own generator, so that none can disturb another."""

import random
from enum import IntEnum
from typing import NamedTuple

import numpy as np

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)  # the kinds that users' code may hold


class Purpose(IntEnum):
    """What a generator is for. These numbers are part of every result: add to them, and never change them."""

    TRAJECTORY = 0  # the environment's steps, and in prediction the behaviour's actions too
    FEATURES = 1  # where each run has its own
    WEIGHTS = 2  # the initial ones
    MODEL = 3  # where a task draws its model, or estimates its true values
    AGENT = 4  # all that an agent draws in control
    EVALUATION = 5  # the episodes that test a policy
    GLOBALS = 6  # seeds `random` and `np.random` for users' functions that run in Python


class Run(NamedTuple):
    """One run's identity. Fresh runs are kept for re-measuring winners, and share nothing with the others."""

    seed: int  # the value of the key `seed`
    number: int  # counted from 0
    fresh: bool = False

    def generator(self, purpose: Purpose) -> np.random.Generator:
        """Return a new generator for one purpose. For the same run and purpose, it gives the same numbers."""
        key = (int(self.fresh), self.number, int(purpose))
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
