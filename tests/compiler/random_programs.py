"""Random bodies of `f(m, r, x, i, rng)`, for `both_ways.Program`.

Each template's {holes} are filled with expressions of that sort. `vector` has 4 entries, and `ragged` any number.
"""

import random
import re
import textwrap

START = "a, b, c = m.v * 1.0, m.u.copy(), np.zeros(4)\nw, s, k = r * 1.0, 0, i"
RESULT = "return np.concatenate((a, b, c, w[:9], [s, k, len(w)]))"

SIMPLE = {
    "number": ["x", "s", "0.5", "-2", "m.total", "{name}[{index}]", "k"],
    "whole": ["i", "k", "2", "-1", "m.count", "m.n[{index}]", "len(w)"],
    "index": ["0", "-1", "2", "k % 4", "i"],
    "truth": ["x > 0", "i == 1", "m.seen", "m.allowed[{index}]", "k % 2", "s < 1"],
    "name": ["a", "b", "c"],
    "vector": ["a", "b", "c", "a", "b", "m.v", "m.table[{index}]"],
    "mask": ["m.allowed", "({name} > 1)", "np.isnan({name})"],
    "ragged": ["w", "r", "{name}[:k]", "{name}[i:]"],
}
COMPOUND = {
    "number": [
        "({number} + {number})", "({number} * {number})", "({number} - {whole})", "({number} / {number})",
        "({number} // 0.75)", "({number} % {number})", "({number}) ** 2", "abs({number}) ** 0.5", "-({number})",
        "min({number}, {number})", "max({number}, {whole})", "np.maximum({number}, {number})", "np.sign({number})",
        "({number} if {truth} else {whole})", "({number} or {number})", "math.sqrt(abs({number}))", "float({whole})",
        "({vector}).sum()", "({vector}).max()", "({vector} @ {vector})", "({ragged}).sum()", "sum({ragged})",
        "np.min({ragged})", "max({vector})", "np.mean({ragged})", "m.table.sum()", "rng.random()", "({mask} @ {mask})",
        "sum(e * {number} for e in {ragged} if e > 0)", "m.table[{index}, {index}]", "np.clip({number}, -1, 2)",
    ],
    "whole": [
        "({whole} + {whole})", "({whole} * {whole})", "({whole} // 2)", "({whole} % 3)", "({whole} // {whole})",
        "({whole} & 3)", "({whole} << 1)", "int({number})", "np.argmax({vector})", "np.argmin({ragged})",
        "({mask}).sum()", "len({ragged})", "len([e for e in {vector} if e > 1])", "rng.integers(3)", "abs({whole})",
    ],
    "truth": [
        "({number} < {number})", "({number} == {whole})", "(not {truth})", "({truth} and {truth})",
        "({truth} or {truth})", "(0 < {number} <= {number})", "({mask}).any()", "bool([e for e in {ragged} if e > 1])",
        "any(e > rng.random() for e in {ragged})", "all({mask})", "({whole} in {vector})", "math.isnan({number})",
    ],
    "vector": [
        "({vector} + {vector})", "({vector} * {number})", "({vector} - {mask})", "({vector} / {vector})",
        "({vector})[::-1]", "({vector})[:]", "same({vector})", "np.asarray({vector})", "({vector}).copy()",
        "larger({vector}, {vector})", "doubled_if({vector}, {truth})", "add_to({name}, {number})", "np.ones(4)",
        "({vector} if {truth} else {vector})", "np.where({mask}, {vector}, {number})", "np.minimum({vector}, {number})",
        "np.cumsum({vector})", "np.sort({vector})", "({vector})[[3, 0, 0, -2]]", "(1.0 * {mask})",
        "np.eye(4)[{index}]",
        "np.array([{number}, 1.5, {whole}, 0])", "Pair({number}, {vector}).vector",
        "({vector} % 1.5)", "(m.n * {number})",
    ],
    "mask": ["({vector} > {number})", "({mask} & {mask})", "({mask} * {mask})", "~{mask}", "({vector} == {vector})"],
    "ragged": [
        "({vector})[{mask}]", "({vector})[{whole}:{whole}]", "({ragged})[1:]", "({ragged})[::-1]",
        "({ragged} * {number})", "({ragged})[{whole}::2]", "({vector})[:{whole}:3]", "({vector})[::2]",
        "np.append({ragged}, {number})", "np.array([e + 1 for e in {ragged} if e > 0])", "{vector}",
        "np.flatnonzero({mask})", "({ragged} if {truth} else {ragged})", "np.zeros(0)",
    ],
}  # fmt: skip
STATEMENTS = [
    "{name} = {vector}", "{name} = {vector}", "{name} = {name}", "{name} += {vector}", "{name} *= {number}",
    "{name}[{index}] = {number}", "{name}[{index}] += {number}", "{name}[{mask}] = {number}", "{name}[{mask}] -= 1",
    "{name}[:] = {vector}", "{name}[1:] = {name}[:-1]", "{name}[[0, 2]] = {name}[2:]", "{name}[{index}] = np.nan",
    "a, b = b, a", "a, b, c = b, {vector}, a", "normalise({name})", "add_to({vector}, {number})", "add_to({ragged}, 1)",
    "w = {ragged}", "w = {ragged}", "w[:1] = {number}", "w *= 2", "s = {number}", "s += {number}", "k = {whole}",
    "m.table[{index}] = {vector}", "m.table[1:] = m.table[:-1]", "m.table[:] = {vector}", "m.table[{mask}] = {number}",
    "m.table[{index}, {mask}] += 1", "{name} = np.array([{number}, {whole}, s, 0])", "w = m.n[:k]",
    "m.total += {number}", "m.count += 1", "m.seen = not m.seen", "m.n[{index}] = {number}", "late = {vector}",
]  # fmt: skip
BLOCKS = [
    "if {truth}:\n{block}",
    "if {truth}:\n{block}\nelse:\n{block}",
    "for t in range(3):\n{loop}",
    "for k in range(i + 2):\n{loop}",
    "for s in {ragged}:\n{loop}",
    "for {name} in ({vector}, {vector}):\n{loop}",
    "for s, c[0] in zip({vector}, {ragged}):\n{loop}\nelse:\n{block}",
    "for {name} in m.table:\n{loop}",
    "while m.count < 3:\n    m.count += 1\n{loop}",
    "if {truth}:\n    late = {vector}\n{block}\n{name} = late",
]
IN_LOOPS = ["if {truth}:\n    break", "if {truth}:\n    continue", "if {truth}:\n    " + RESULT]


def random_program(seed):
    chance = random.Random(seed)

    def filled(template, depth):
        return re.sub(r"\{(\w+)\}", lambda hole: part(hole[1], depth), template)

    def part(sort, depth):
        if sort in ("block", "loop"):
            lines = [statement(depth - 1) for _ in range(chance.randint(1, 3))]
            if sort == "loop" and chance.random() < 0.4:
                lines.insert(chance.randint(0, len(lines)), filled(chance.choice(IN_LOOPS), 1))
            return textwrap.indent("\n".join(lines), "    ")
        if depth > 0 and sort in COMPOUND and chance.random() < 0.55:
            return filled(chance.choice(COMPOUND[sort]), depth - 1)
        return filled(chance.choice(SIMPLE[sort]), 0)

    def statement(depth):
        if depth > 0 and chance.random() < 0.45:
            return filled(chance.choice(BLOCKS), depth)
        return filled(chance.choice(STATEMENTS), 2)

    return "\n".join([START, *(statement(2) for _ in range(4)), RESULT])
