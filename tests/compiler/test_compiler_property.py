"""Random programs give Python's result, raise where Python raises, or are refused with their line."""

import os
from collections import Counter

import numpy as np

from tests.compiler.both_ways import ORDINARY, Program
from tests.compiler.random_programs import random_program

# For a longer search, set RLRUN_TEST_PROGRAMS to some thousands.
PROGRAMS = int(os.environ.get("RLRUN_TEST_PROGRAMS", "40"))
INPUTS = [ORDINARY, ([], -0.5, 0), ([np.nan, 4.0], 0.0, 2), ([3.0, 1.0, 2.0, np.inf, 0.0], np.nan, -1)]


def test_random_programs_do_what_python_does():
    endings = Counter()
    for seed in range(PROGRAMS):
        program = Program(random_program(seed))
        if program.refusal():
            endings["refused"] += len(INPUTS)
        else:
            endings.update(program.compare(inputs).partition(":")[0] for inputs in INPUTS)
    # It must not pass by refusing, nor on programs that only raise.
    assert endings["equal"] > 0.5 * endings.total(), endings
    assert endings["refused"] + endings["stopped"] < 0.2 * endings.total(), endings
