"""TD, GTD and GEM-ETD as a user of JAX or NumPy would write them, fed with rlrun's own transitions.

Both baselines give each run's RMSVE curve and area, and get rlrun's savings too. The error comes from a triangle. On
Rooms each question goes through only its own steps, with only the features that it can see.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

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


class Stream(NamedTuple):
    """One question in one run. Each row of `steps` holds the steps between two measurements."""

    steps: tuple
    features: np.ndarray
    triangle: np.ndarray
    held: np.ndarray  # the share of the measurements that come between each row and the one before; then the rest
    ends: np.ndarray  # the number of rows before each curve point


def streams(problem, run):
    setup, schedule, numbers = problem.setup, problem.config.schedule, ("reward", "gamma", "gamma_next", "rho")
    count = schedule.checkpoints[-1]
    found = setup.trajectory(run, schedule, numbers).transitions()
    for transitions, tables in zip(found, problem.config.tables(run, problem.config.drops_unseen), strict=True):
        rows = transitions.reshape(-1, schedule.stride)
        measurements = rows["measurement"][:, 0]
        held = np.diff(measurements, prepend=0, append=count) / count
        rows = np.resize(rows, (count, schedule.stride))  # one shape, so that one compilation serves every run
        steps = (rows["state"].copy(), rows["next_state"].copy(), *np.moveaxis(rows["numbers"], -1, 0).copy())
        ends = np.searchsorted(measurements, schedule.points // schedule.stride, side="right")
        yield Stream(steps, tables.rows, tables.errors[0].square, np.resize(held, count + 1), ends)


def _error(R, w, xp):
    residual = R[:, :-1] @ w - (R[:, -1:] if w.ndim == 2 else R[:, -1])
    return xp.sqrt((residual * residual).sum(axis=0))


def _jax_stream(name, axis, stream, settings):
    """The settings lie along this `axis` of the weights."""
    update, vectors = UPDATES[name]
    update = jax.vmap(update, (axis, *[None] * 6, *[0] * settings.shape[1]), axis)
    error = jax.vmap(partial(_error, stream.triangle, xp=jnp), axis)

    def learn(state, step):
        s, s_next, *numbers = step
        return update(state, stream.features[s], stream.features[s_next], *numbers, *settings.T), None

    def row(index, carry):
        state, errors, area = carry
        steps = [part[index] for part in stream.steps]
        state = (
            jax.lax.scan(learn, state, steps)[0] if len(steps[0]) > 1 else learn(state, [one[0] for one in steps])[0]
        )
        return state, error(state[0]), area + stream.held[index] * errors

    def point(carry, ends):
        carry = jax.lax.fori_loop(*ends, row, carry)
        return carry, carry[1]

    zeros = jnp.moveaxis(jnp.zeros((len(settings), stream.features.shape[1])), 0, axis)
    start = ((zeros,) * vectors, error(zeros), jnp.zeros(len(settings)))
    (_, errors, area), curve = jax.lax.scan(point, start, (stream.ends[:-1], stream.ends[1:]))
    return curve, area + stream.held[stream.ends[-1]] * errors


def jax_ways(name, runs, settings, pool):
    """Compiled functions that each give the areas. Which is the fastest depends on the work."""
    for axis in (0, -1):
        one = jax.jit(partial(_jax_stream, name, axis))
        if len(settings) == 1:
            yield _across_runs(one, runs, settings)
            continue
        areas = _run_by_run(one, runs, settings)
        yield partial(areas, map)  # on XLA's own threads
        yield partial(areas, pool.map)


def _across_runs(one, runs, settings):
    batch = jax.tree.map(lambda *parts: jnp.stack(parts, axis=-1), *(stream for (stream,) in runs))
    batch = batch._replace(held=batch.held[:, 0], ends=batch.ends[:, 0])
    many = jax.jit(jax.vmap(one, (Stream(-1, -1, -1, None, None), None))).lower(batch, settings).compile()
    return lambda: np.asarray(many(batch, settings)[1])


def _run_by_run(one, runs, settings):
    runs, settings = jax.device_put((runs, settings))
    compiled = [one.lower(stream, settings).compile() for stream in runs[0]]

    def areas(run):
        return np.mean([jax.device_get(do(stream, settings))[1] for do, stream in zip(compiled, run, strict=True)], 0)

    return lambda map: np.array(list(map(areas, runs)))


def _numpy_stream(name, stream, settings):
    """The settings lie along the last axis, where NumPy's loops are fastest."""
    (update, vectors), features, parameters = UPDATES[name], stream.features[..., None], settings.T.copy()
    state = [np.zeros((features.shape[1], len(settings)))] * vectors
    errors, area, curve = _error(stream.triangle, state[0], np), 0, []
    for first, stop in pairwise(stream.ends):
        for index in range(first, stop):
            area = area + stream.held[index] * errors
            for s, s_next, *numbers in zip(*(part[index].tolist() for part in stream.steps), strict=True):
                state = update(state, features[s], features[s_next], *numbers, *parameters)
            errors = _error(stream.triangle, state[0], np)
        curve.append(errors)
    return curve, area + stream.held[stream.ends[-1]] * errors


def numpy_runs(name, runs, settings):
    with np.errstate(all="ignore"):
        return np.array([np.mean([_numpy_stream(name, stream, settings)[1] for stream in run], 0) for run in runs])
