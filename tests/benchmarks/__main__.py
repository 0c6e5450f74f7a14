"""python -m tests.benchmarks [PART ...]: each part prints a Markdown table."""

import sys

from rlrun.compiler.machine import cpu, simd_width
from rlrun.sweep.workers import usable_cores
from tests.benchmarks import commands, control, kills, networks, prediction, shares, streaming
from tests.benchmarks.peak import multiply_adds_per_second

PARTS = {
    "grids": lambda peak: (prediction.measure(case, peak) for case in prediction.grid_cases()),
    "others": lambda peak: (prediction.measure(case, peak) for case in prediction.other_cases()),
    "control": lambda peak: map(control.measure, control.CASES),
    "stepped": lambda peak: control.stepped(),
    "networks": lambda peak: map(networks.measure, networks.CASES),
    "streaming": lambda peak: map(streaming.measure, streaming.CASES),
    "start": lambda peak: commands.start_up(),
    "sweeps": lambda peak: commands.sweeps(),
    "study": lambda peak: commands.study(),
    "shares": lambda peak: map(shares.measure, shares.cases()),
    "kills": lambda peak: map(kills.measure, kills.COMMANDS),
}


def main(names):
    if set(names) - set(PARTS):
        sys.exit(f"{__doc__} The parts are {', '.join(PARTS)}.")
    peak = multiply_adds_per_second()
    print(f"{cpu()[0]}, {usable_cores()} cores, {simd_width()} lanes, {peak / 1e9:.1f} multiply-adds a nanosecond")
    for name in names or PARTS:
        for index, row in enumerate(PARTS[name](peak)):
            if index == 0:
                print(f"\n| {' | '.join(row)} |\n|{'---|' * len(row)}")
            print(f"| {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
