"""TD, GTD and GEM-ETD as a user of JAX or NumPy would write them, fed with rlrun's own transitions.

Both baselines give each run's RMSVE curve and area. They get rlrun's savings too: the error comes from a triangle,
and on Rooms a step touches only its two questions, and only the features that a question can see.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rlrun.engine.layout import ROW_FIELDS

jax.config.update("jax_enable_x64", True)


def td(state, x, x_next, reward, gamma, gamma_next, rho, alpha, lmbda):
    w, z = state
    z = rho * gamma * lmbda * z + rho * x
    return w + alpha * (reward + (gamma_next * x_next - x).T @ w) * z, z


def gtd(state, x, x_next, reward, gamma, gamma_next, rho, alpha, lmbda, eta):
    w, v, z = state
    z = rho * gamma * lmbda * z + rho * x
    delta_z = (reward + (gamma_next * x_next - x).T @ w) * z
    w = w + alpha * (delta_z - gamma_next * (1 - lmbda) * (z * v).sum(axis=0) * x_next)
    return w, v + alpha * eta * (delta_z - (x.T @ v) * x), z


def gemetd(state, x, x_next, reward, gamma, gamma_next, rho, alpha, gem_alpha, gem_beta):
    w, u, k = state
    difference, k_next = x_next - gamma_next * rho * x, x_next.T @ k
    k = k + gem_alpha * (1 - difference.T @ u - k_next) * x_next
    u = (1 - gem_alpha * gem_beta) * u + gem_alpha * k_next * difference
    return w + alpha * rho * (x.T @ u) * (reward + (gamma_next * x_next - x).T @ w) * x, u, k


UPDATES = {"td": (td, 2), "gtd": (gtd, 3), "gemetd": (gemetd, 3)}  # with the number of vectors in the state


class Inputs(NamedTuple):
    """A run. The axes of `steps` are curve points, ticks, steps, and the questions that learn at a step."""

    steps: tuple
    features: np.ndarray
    triangles: np.ndarray


def inputs(problem, run):
    course, clock = problem.course(run, problem.in_lanes), problem.clock
    events = course.events.reshape(len(clock.points) - 1, clock.point_ticks[1], clock.stride, -1)
    names = ("question", "state", "next_state", "reward", "gamma", "gamma_next", "rho")
    features = course.tables.rows[:, :, len(ROW_FIELDS) :]
    side = features.shape[2] + 1
    triangles = np.zeros((len(features), side, side))
    for q, padded in enumerate(triangles):
        R = course.tables.triangle(q, 0)
        padded[: len(R), : len(R) - 1], padded[: len(R), -1] = R[:, :-1], R[:, -1]
    return Inputs(tuple(events[name].copy() for name in names), features.copy(), triangles)


def _error(R, w, xp):
    residual = R[:, :-1] @ w - (R[:, -1:] if w.ndim == 2 else R[:, -1])
    return xp.sqrt((residual * residual).sum(axis=0))


def _jax_setting(name, run, setting):
    (update, vectors), (questions, _, n) = UPDATES[name], run.features.shape

    def learn(state, step):
        for q, s, s_next, *numbers in zip(*step, strict=True):
            q = q if questions > 1 else 0
            new = update([part[q] for part in state], run.features[q, s], run.features[q, s_next], *numbers, *setting)
            state = [part.at[q].set(value) for part, value in zip(state, new, strict=True)]
        return state, None

    def tick(carry, steps):
        state, errors, area = carry
        area = area + errors.mean()
        last = [part[-1] for part in steps]
        state = jax.lax.scan(learn, state, steps)[0] if len(steps[0]) > 1 else learn(state, last)[0]
        for q in last[0] if questions > 1 else [0]:
            errors = errors.at[q].set(_error(run.triangles[q], state[0][q], jnp))
        return (state, errors, area), None

    def point(carry, ticks):
        carry = jax.lax.scan(tick, carry, ticks)[0]
        return carry, carry[1].mean()

    errors = jnp.linalg.norm(run.triangles[:, :, -1], axis=1)
    (_, _, area), curve = jax.lax.scan(point, ([jnp.zeros((questions, n))] * vectors, errors, 0.0), run.steps)
    return curve, area / (run.steps[0].shape[0] * run.steps[0].shape[1])


def jax_runs(name, runs, settings):
    """A compiled function that does the runs. Many settings are mapped over, or else, with one setting, the runs."""
    one = partial(_jax_setting, name)
    if len(settings) > 1:
        runs, settings = jax.device_put((runs, settings))
        grid = jax.jit(jax.vmap(one, (None, 0))).lower(runs[0], settings).compile()
        return lambda map=map: _stacked(map(lambda run: jax.device_get(grid(run, settings)), runs))
    shared = all(np.array_equal(run.features, runs[0].features) for run in runs)
    batch = jax.tree.map(lambda *parts: jnp.stack(parts), *runs)
    batch = batch._replace(features=batch.features[0], triangles=batch.triangles[0]) if shared else batch
    many = jax.jit(jax.vmap(one, (Inputs(0, None, None) if shared else 0, None))).lower(batch, settings[0]).compile()
    return lambda: [np.asarray(part)[:, None] for part in many(batch, settings[0])]


def _numpy_run(name, settings, run):
    """The settings lie along the last axis, where NumPy's loops are fastest."""
    (update, vectors), (questions, _, n) = UPDATES[name], run.features.shape
    states = [[np.zeros((n, len(settings)))] * vectors] * questions
    errors = np.array([_error(R, state[0], np) for R, state in zip(run.triangles, states, strict=True)])
    features, parameters, area, curve = run.features[..., None], settings.T.copy(), 0, []
    for point in zip(*run.steps, strict=True):
        for tick in zip(*point, strict=True):
            area = area + errors.sum(axis=0)
            for q, s, s_next, *numbers in zip(*(part.ravel().tolist() for part in tick), strict=True):
                states[q] = update(states[q], features[q, s], features[q, s_next], *numbers, *parameters)
            for q in tick[0][-1]:
                errors[q] = _error(run.triangles[q], states[q][0], np)
        curve.append(errors.mean(axis=0))
    return np.transpose(curve), area / questions / (run.steps[0].shape[0] * run.steps[0].shape[1])


def numpy_runs(name, runs, settings):
    with np.errstate(all="ignore"):
        return _stacked(_numpy_run(name, settings, run) for run in runs)


def _stacked(results):
    return [np.array(part) for part in zip(*results, strict=True)]
