"""gem_study's experiments in plain NumPy, with no code of rlrun's. Its expected numbers come from here.

`python -m tests.learners.gem_reference` prints them, in a few minutes.
Arrays have a row for each run of each feature set.
"""

import numpy as np

GAMMA, MU_SOLID, STATES = 0.99, 1 / 7, 7
FEATURES = {
    "original": np.column_stack([np.diag([2, 2, 2, 2, 2, 2, 1]), [1, 1, 1, 1, 1, 1, 2]]),
    "one_hot": np.eye(7),
    "zero_hot": 1 - np.eye(7),
    "aliased": 2 * np.eye(6)[[0, 1, 2, 3, 4, 5, 5]],
}
# Columns of zeros give all sets the same width, and change nothing.
TABLES = np.array([np.pad(table, ((0, 0), (0, 8 - table.shape[1]))) for table in FEATURES.values()], float)


def dot(first, second):
    return np.einsum("ij,ij->i", first, second)


def transitions(pi_solid, rows, steps, rng):
    """The solid action leads to the last state. The dashed one pays 1, and leads to any other."""
    state = rng.integers(STATES, size=rows)
    for done in range(0, steps, 500):
        # The behaviour takes the solid action once in seven, so each next state is as likely as any other.
        next_states = rng.integers(STATES, size=(min(500, steps - done), rows))
        solid = next_states == STATES - 1
        rhos = np.where(solid, pi_solid / MU_SOLID, (1 - pi_solid) / (1 - MU_SOLID))
        for next_state, rho, reward in zip(next_states, rhos, 1.0 - solid, strict=True):
            yield state, rho, reward, next_state
            state = next_state


def estimates(learner, pi_solid, gem_alpha, runs, steps, rng):
    """Each transition, with the learner's estimate of its emphasis."""
    sets = np.repeat(np.arange(len(TABLES)), runs)
    table, first = TABLES.reshape(-1, 8), STATES * sets
    gem_alpha = np.broadcast_to(gem_alpha, len(TABLES))[sets]
    u, k = rng.standard_normal((2, len(sets), 8))
    carried = np.zeros(len(sets))
    for state, rho, reward, next_state in transitions(pi_solid, len(sets), steps, rng):
        x, x_next = table.take(first + state, axis=0), table.take(first + next_state, axis=0)
        if learner == "etd":
            emphasis = 1 + carried
            carried = GAMMA * rho * emphasis
        else:
            direction, expected_error = x_next - (GAMMA * rho)[:, None] * x, dot(k, x_next)
            k += (gem_alpha * (1 - dot(u, direction) - expected_error))[:, None] * x_next
            u += (gem_alpha * expected_error)[:, None] * direction
            emphasis = dot(u, x)
        yield state, x, rho, reward, x_next, emphasis


def emphasis_areas(learner, pi_solid, gem_alpha, runs, steps, seed=0):
    """The mean absolute error of the estimate, as feature sets × runs."""
    arrival = np.array([(1 - pi_solid) / 6] * 6 + [pi_solid])  # under the target policy, from any state
    true = 1 + GAMMA / (1 - GAMMA) * STATES * arrival
    total = 0
    for state, *_, emphasis in estimates(learner, pi_solid, gem_alpha, runs, steps, np.random.default_rng(seed)):
        total += np.abs(emphasis - true[state])
    return total.reshape(len(TABLES), runs) / steps


def value_areas(learner, alpha, runs, steps, pi_solid=0.05, gem_alpha=0.025, seed=0):
    """The mean RMSVE before each step, as feature sets × runs."""
    rng, true = np.random.default_rng(seed), (1 - pi_solid) / (1 - GAMMA)
    w, total = rng.standard_normal((len(TABLES) * runs, 8)), 0
    for _, x, rho, reward, x_next, emphasis in estimates(learner, pi_solid, gem_alpha, runs, steps, rng):
        errors = w.reshape(len(TABLES), runs, 8) @ TABLES.transpose(0, 2, 1) - true
        total += np.sqrt(np.einsum("ijk,ijk->ij", errors, errors) / STATES)
        w += (alpha * emphasis * rho * (reward + dot(w, GAMMA * x_next - x)))[:, None] * x
    return total / steps


def show(title, areas):
    """Medians, as the areas have heavy tails, with their bootstrap standard errors."""
    print(title, flush=True)
    for name, scores in areas.items():
        error = np.median(np.random.default_rng(0).choice(scores, (2000, len(scores))), axis=1).std()
        print(f"  {name}: expected {np.median(scores):.4g}, se {error:.2g}, runs {len(scores)}", flush=True)


def main():
    for learner, exponent in (("gemetd", -11), ("gemetd", -8), ("etd", -14), ("etd", -11)):
        areas = value_areas(learner, 0.1 * 2**exponent, runs=300, steps=100_000)
        show(f"RMSVE of {learner} at alpha = 0.1*2**{exponent}", dict(zip(FEATURES, areas, strict=True)))
    for pi_solid, steps, exponents in ((0.1, 1_000_000, [-2, 1, -3, -1]), (0.3, 2_000_000, [-4, -1, -3, -3])):
        areas = emphasis_areas("gemetd", pi_solid, 0.1 * 2.0 ** np.array(exponents), runs=60, steps=steps)
        follow_on = emphasis_areas("etd", pi_solid, 0, runs=15, steps=steps).ravel()  # F needs no features
        show(f"Emphasis error at pi_solid = {pi_solid}", dict(zip(FEATURES, areas, strict=True)) | {"etd": follow_on})


if __name__ == "__main__":
    main()
