"""Random numbers. Each purpose within each run has its own generator, so that none can disturb another."""

import random
from enum import IntEnum
from typing import NamedTuple

import numpy as np

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)  # the kinds that users' code may hold


class Purpose(IntEnum):
    """These numbers are part of every result: add to them, never change them."""

    TRAJECTORY = 0
    FEATURES = 1
    WEIGHTS = 2
    MODEL = 3
    AGENT = 4
    EVALUATION = 5
    GLOBALS = 6  # seeds `random` and `np.random` for users' functions that run in Python


class Run(NamedTuple):
    """One run's identity. Fresh runs are kept for re-measuring winners, and share nothing with the others."""

    seed: int
    number: int
    fresh: bool = False

    def generator(self, purpose: Purpose) -> np.random.Generator:
        key = (int(self.fresh), self.number, int(purpose))
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
