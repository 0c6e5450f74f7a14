"""The places where a compiler is most easily wrong. Each case is the body of `f(m, r, x=1.0, i=1, rng)`."""

import re

import numpy as np
import pytest

from tests.compiler.both_ways import FIRST_LINE, Program

# Each gives this number, in Python and compiled. A `; ` ends a line.
RIGHT = {
    "a helper changes its argument": ("p = m.v * 1.0; normalise(p); return p[0]", 3 / 11),
    "+= reaches an alias": ("p = m.v * 1.0; alias = p; p += 1; return alias[0]", 4),
    "an alias of a name with two values": (
        "p = np.zeros(4); if x > 0: p = np.ones(4); b = p; b[0] = 7; return p[0]",
        7,
    ),
    "a slice keeps the old vector": ("a = m.v * 1.0; part = a[:2]; if x > 0: a = a * 2; return part[0]", 3),
    "so does asarray": ("a = m.v * 1.0; old = np.asarray(a); if x > 0: a = a * 2; return old[0]", 3),
    "writing through a choice": ("a, b = np.zeros(4), np.zeros(4); c = a if x > 0 else b; c[0] = 1; return a[0]", 1),
    "a choice of the memory": ("c = np.zeros(4) if x < 0 else m.v; c[0] += 1; return m.v[0]", 4),
    "a name sees the memory change": ("p = m.v; m.v[0] += 1; p = p / p.sum(); return p[0]", 1 / 3),
    "a reversed vector is a view": ("back = m.v[::-1]; m.v[3] = 0; back[1] = 9; return back[0] + m.v[2]", 9),
    "a slice with a step is a view": ("odd = m.v[1::2]; odd[1] = 9; return m.v[3] + 10 * len(m.v[::3])", 29),
    "a helper returns its argument": (
        "a, t = np.ones(4), 0.0; for _ in range(3):;     old = same(a);     a = a * 2;"
        "     t += (a - old).sum(); return t",
        28,
    ),
    "vectors of three rounds": (
        "a = b = c = np.ones(2); for k in range(5): a, b, c = b, c, a + b + c; return a[0] + 100 * c[1]",
        3109,
    ),
    "an inner loop leaves an older vector alone": (
        "a, t = np.ones(2), 0; for _ in range(3):;     old = a[1:];     for _ in range(3): a = a + 1;"
        "     t += old[0]; return t",
        12,
    ),
    "the best of a loop's vectors": (
        "for k in range(4):;     row = m.table[k] + 1;     if k == i: best = row; return best[0]",
        5,
    ),
    "a vector grows": ("a = np.zeros(0); for e in r: a = np.append(a, 2 * e); return a.sum() + len(a)", 6),
    "a mask or floats": ("w = m.allowed; if x < 0: w = m.v; m.allowed[0] = False; return (w / w.sum())[1]", 0.5),
    "a tuple holds references": ("pair = Pair(1, m.v * 1); a, b = pair; b[0] = 9; return pair.vector[0]", 9),
    "a list is a copy": ("kept = list(r); r[0] = 9; return kept[0]", 0.5),
    "so is a list of pairs": ("pairs = list(zip(r, m.v)); r[0] = m.v[0] = 9; return sum(pairs[0])", 3.5),
    "a loop sees its vector change": ("t = 0; for a, b in zip((1, 2), m.v):;     m.v[1] = 9;     t += b; return t", 12),
    "rows are swapped as views": ("m.table[0], m.table[1] = m.table[1], m.table[0]; return m.table[1, 0]", 4),
    "a vector is reversed in place": ("m.v[:] = m.v[::-1]; return m.v[3]", 3),
    "a row of eye is new": ("p = np.eye(4)[i]; p *= 0.5; p[0] = 2; return p.sum()", 2.5),
    "an empty list is false": ("huge = [a for a in range(4) if m.v[a] > 100]; return 1.0 if huge else 0.0", 0),
    "a list in a condition": ("return 2 if [e for e in r if e > 1] and not range(i - 1) else 0", 2),
    "a product of masks is a mask": ("p = np.zeros(4); p[m.allowed * (m.v > 1.5)] = 1; return p @ m.v", 8),
    "the dot product of masks": ("return m.allowed @ m.allowed", 1),
    "dot with a number": ("return np.dot(m.v, 2.0)", [6, 2, 4, 10]),
    "rows shift down": ("m.table[1:] = m.table[:-1]; return m.table[3, 0]", 8),
    "a vector fills each row": ("m.table[:] = m.v; return m.table[0, 1]", 1),
    "a list picks rows": ("m.table[[0, 1]] = 0; return m.table.sum()", 92),
    "a tuple picks one entry": ("return m.table[(1, 2)] + m.v[[1, 2]].sum()", 9),
    "a position twice counts once": ("m.v[[0, 0]] += 1; return m.v[0]", 4),
    "whole entries are cut off": ("p = np.array([1, 2]); p[0] = 2.7; p[1] += 0.5; return p.sum()", 4),
    "a vector that turns out floats": (
        "p = np.array([max(0, e) for e in m.u]); for _ in r: p /= 2; return p[0]",
        0.125,
    ),
    "a mask in a row": ("m.table[i, m.allowed] += 1; return m.table[i, [2, 3]]", [6, 8]),
    "a drawn row is a copy": ("row = rng.choice(m.table); row[:] = 0; return m.table.sum()", 120),
    "lists are joined and repeated": ("return np.array([x] * 2 + [i + 1])", [1, 1, 2]),
    "a long chain of branches": ("k = 0; for a in list(range(350)):;     if a == i: k = a; return k", 1),
    "a list is no tuple": ("return isinstance([x], list) + 2 * ([1, 2] == (1, 2))", 1),
    "floor division of floats": ("return x // 0.1", 9),
    "the rest of floats": ("return x % 0.1", 0.09999999999999995),
    "the rest after infinity": ("return x % math.inf", 1),
    "the rest has the divisor's sign": ("return (-x) % 0.75 + 10 * (x % -0.75)", -4.5),
    "NumPy divides by 0": ("return 1 / m.u[3]", np.inf),
    "NumPy's whole numbers wrap around": (
        "return (m.n[3] * 2**62 + m.n[3] ** 30) % 1000",
        ((7 * 2**62 + 7**30 + 2**63) % 2**64 - 2**63) % 1000,
    ),
    "a negative power": ("return 2**-i + (i + 1) ** 3", 8.5),
    "float32 rounds": ("return (m.single[0] == 0.1) + (m.single * x)[1] * 3", float(np.float32(1.6))),
    "is True": ("positive = x > 0; return 1.0 if positive is True else 0.0", 1),
    "NumPy's truth is not True": ("return (m.v[0] > 0) is True", 0),
    "Python's truth values add up": ("return (x > 0) + (i > 0)", 2),
    "a chain stops early": ("return 0 > x > rng.random()", 0),
    "any stops early": ("return any(rng.random() < 0.9 for _ in range(4))", 1),
    "all stops before a bad index": ("return all(r[k] > 0 for k in range(9))", 0),
    "argmax finds NaN": ("m.v[2] = np.nan; return np.argmax(m.v) + 10 * m.v.argmin()", 22),
    "minimum keeps NaN": ("return np.minimum(1.0, x * np.nan)", np.nan),
    "so do max, clip and sign": (
        "m.v[2] = np.nan; return np.isnan([m.v.max(), m.v.clip(0, 1)[2], np.sign(m.v[2])])",
        [1] * 3,
    ),
    "Python's max does not": ("return max(1.0, x * np.nan)", 1),
    "NaN sorts last": ("m.v[0] = np.nan; return np.argsort(m.v)", [1, 2, 3, 0]),
    "the mean of nothing": ("return r[r > 9].mean()", np.nan),
    "else after a loop": ("t = 0.0; for a in (1, 2):;     t += a; else:;     t = 10.0; return t", 10),
    "break skips else": ("for a in range(4):;     if m.v[a] < 2: break; else:;     a = -1; return a", 1),
    "an inner loop's variable": (
        "a, t = 5, 0; for k in range(2):;     t += a;     for a in range(3): pass; return t",
        7,
    ),
    "continue skips an assignment": (
        "for k in range(3):;     a = k;     if k == 2: continue;     a = 10; return a",
        2,
    ),
    "a name from the round before": ("t = 0; for k in range(3):;     if k: t += last;     last = m.v[k]; return t", 4),
    "elif without else": ("if i == 0: z = 1.0; elif i == 1: z = 2.0; return z", 2),
    "a comprehension keeps its variable": ("k = 7; t = sum([k for k in range(3)]); return k + t", 10),
    "a helper for whole numbers and floats": ("return doubled_if(0.5, x > 0) + m.v[doubled_if(i, x > 0)]", 3),
    "a drawn index is drawn once": ("m.table[rng.integers(4)][rng.integers(4)] += 100; return m.table.sum()", 220),
    "a class's constants": ("return Settings.table[i] * Settings.rate", 0.5),
    "a branch that always raises": ("return always_raises() + 1 if x < 0 else 2", 2),
    "rlrun's helpers on a view": ("return discounted(r[::-1], m.v[:3])[0] + greedy_policy(m.u)[0]", 7),
}

# Python raises too. The compiled code says this, and names the case's last line.
ERRORS = {
    "floats into whole numbers": ("m.n += 0.5", "cannot put this result"),
    "floats into a mask times 1": ("p = m.allowed * 1; p *= 0.5", "cannot put this result"),
    "floats into some whole numbers": ("m.n[m.allowed] /= 2", "cannot put this result"),
    "argmax of nothing": ("return np.argmax(m.v[m.v > 100])", "an empty vector"),
    "greedy among nothing": ("return greedy_policy(r[:0])", "an empty vector"),
    "a helper of rlrun on nothing": ("return discounted(r[5:], r[5:])[0]", "out of range"),
    "int of NaN": ("return int(x * np.nan)", "cannot become a whole number"),
    "floor of infinity": ("return math.floor(x * np.inf)", "cannot become a whole number"),
    "NaN into whole numbers": ("m.n[0] = x * np.nan", "cannot become a whole number"),
    "log of 0": ("return math.log(x - 1)", "math range error"),
    "root of a negative": ("return math.sqrt(-x)", "math domain error"),
    "exp overflows": ("return math.exp(1000 * x)", "math range error"),
    "a complex power": ("return (-x) ** 0.5", "not a real number"),
    "Python divides by 0": ("return 1 / (x - 1)", "division by zero"),
    "so does an empty sum": ("return 1 / sum(e for e in r if e > 9)", "division by zero"),
    "NumPy's negative power": ("return m.n[0] ** -i", "no negative powers"),
    "a negative shift": ("return 1 << -i", "negative shift"),
    "a negative sd": ("return rng.normal(0, -x)", "out of its range"),
    "uniform from high to low": ("return rng.uniform(x, 0)", "out of its range"),
    "a float ends a slice": ("return m.v[:x].sum()", "must be a whole number"),
    "a name of one branch": ("if x < 0:;     z = 1.0;     z = z + 1; return z", "z has no value yet"),
    "a name of two branches": ("if x < 0: z = 1.0; elif x > 5: z = 2.0; return z", "z has no value yet"),
    "a name of an empty loop": ("for e in r[:0]: pass; return e", "e has no value yet"),
    "a local name hides the module's": ("if x < 0: SHARED = 1; return SHARED", "SHARED has no value yet"),
    "minus a mask": ("return -m.allowed", "boolean negative"),
    "math on a vector": ("return math.exp(m.v)", "single numbers"),
    "a vector as a truth value": ("return bool(m.v)", "neither true nor false"),
    "a chain of vectors": ("return 0 < m.v < 2", "neither true nor false"),
    "a vector into an entry": ("m.v[0] = m.u", "does not fit"),
    "max of a number": ("return max(x)", "takes a sequence"),
    "a negative length": ("return np.zeros(-1)", "must be from 0"),
    "a far index": ("m.v[i * 10**12] = 1", "out of range"),
    "an index into nothing": ("return r[:0][::-1][0]", "out of range"),
    "too much for uint8": ("m.small[0] = 300 * i", "does not fit in uint8"),
}

# Python has a result, but the compiled code could not give the same. So it says this, and names the last line.
REFUSED = {
    "~ on Python's truth": ("positive = x > 0; return ~positive", "Write `not`"),
    "a product beyond 64 bits": ("h = i; for _ in range(5): h = (h * 6364136223846793005 + 1) % 1000003", "too large"),
    "the rest of a large power": ("return (i + 2) ** 40 % 7", "too large"),
    "a shift beyond 64 bits": ("return (i << 70) > 0", "too large"),
    "the least number over -1": ("return (-i * 2**62 * 2) // -i", "too large"),
    "a large number or a float": ("k = i + 2**60; if x < 0: k = 0.5; return k % 2", "too large"),
    "the type of a mixed number": ("k = 0; if x < 0: k = 0.5; return isinstance(k, int)", "not known in advance"),
    "uint8 wraps around": ("a = np.full(4, 200, dtype=np.uint8); return (a + a)[0]", "does not fit in uint8"),
    "a mixed vector is changed": ("p = np.array([0 if x > 0 else 0.5]); p[0] = 0.5", "dtype=float"),
    "a vector of two dtypes is changed": ("p = m.n if x > 0 else m.v; p[0] = 1", "dtype is not the same"),
    "a truth value as an index": ("return m.v[x > 0].sum()", "truth value"),
    "float16": ("return np.exp(m.allowed)", "by 1.0 first"),
    "a list grows in place": ("a = [1]; b = a; a += [2]", "cannot be changed in place"),
    "zip is used twice": ("pairs = zip(m.v, m.u); t = len(list(pairs)); return len(list(pairs))", "used up"),
    "a generator is kept": ("later = (e for e in m.v)", r"Write \[...\]"),
    "a drawn key": ("return len({i: 1, 1: 2})", "keys must be known"),
    "two vectors' identity": ("return m.v[:] is m.v", "Write =="),
    "an attribute of NumPy's": ("return 1 if m.v.base else 0", "has no .base"),
    "an empty deque": ("return 1 if m.queue else 0", "cannot be compiled"),
    "text that is not known": ("return f'{i}' == '1'", "a number is needed"),
    "a module's vector in a tuple": ("SHARED[0][0] = 1", "all runs would share it"),
    "a class's vector": ("Settings.table[0] = 1", "all runs would share it"),
    "a named eye is changed": ("rows = np.eye(2); rows[0][1] = 5", "copy the row"),
    "None or a number": ("best = None if x < 0 else 1.0", "of one kind on every path"),
    "a new attribute": ("m.fresh = 1", "first value in __init__"),
}


def program(case):
    return Program(case.replace("; ", "\n"))


def assert_names_last_line(error, case, message):
    assert re.search(rf"line {FIRST_LINE + case.count('; ')}: .*{message}", str(error)), error


@pytest.mark.parametrize("name", RIGHT)
def test_compiled_code_gives_pythons_result(name):
    case, expected = RIGHT[name]
    both = program(case)
    assert both.compare() == "equal"
    np.testing.assert_allclose(both.result(), expected, rtol=1e-12)


@pytest.mark.parametrize("name", ERRORS)
def test_compiled_code_raises_where_python_does(name):
    case, message = ERRORS[name]
    both = program(case + "; return 0")
    assert isinstance(both.in_python(), Exception)
    assert_names_last_line(both.in_machine_code(), case, message)


@pytest.mark.parametrize("name", REFUSED)
def test_what_could_differ_from_python_is_refused(name):
    case, message = REFUSED[name]
    both = program(case + "; return 0")
    assert not isinstance(both.in_python(), Exception)
    assert_names_last_line(both.in_machine_code(), case, message)


def test_a_default_argument_is_shared_by_all_runs():
    assert "all runs would share it" in program("return counted()").refusal()
