"""Three linear agents in JAX, each with its runs side by side under vmap. They keep one sum, and no curve.

Each takes a key and a number of steps. All its random numbers are drawn beforehand, in one call.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

jax.config.update("jax_enable_x64", True)


def _drawn(q, epsilon, uniform):
    greedy = q == q.max()
    return (uniform >= jnp.cumsum(epsilon / len(q) + (1 - epsilon) * greedy / greedy.sum())[:-1]).sum()


def cliff(key, steps):
    """Q-learning's total reward."""
    start, goal = 36, 47
    rows, columns = np.divmod(np.arange(48)[:, None], 12)
    rows, columns = np.clip(rows + np.array([-1, 0, 1, 0]), 0, 3), np.clip(columns + np.array([0, 1, 0, -1]), 0, 11)
    falls = (rows == 3) & (columns > 0) & (columns < 11)
    arrivals, rewards = jnp.where(falls, start, 12 * rows + columns), jnp.where(falls, -100.0, -1.0)

    def step(carry, uniform):
        q, state, total = carry
        action = _drawn(q[state], 0.1, uniform)
        arrival, reward = arrivals[state, action], rewards[state, action]
        error = reward + jnp.where(arrival == goal, 0, q[arrival].max()) - q[state, action]
        return (q.at[state, action].add(0.5 * error), jnp.where(arrival == goal, start, arrival), total + reward), None

    return lax.scan(step, (jnp.zeros((48, 4)), jnp.array(start), 0.0), jax.random.uniform(key, (steps,)))[0][2]


def mountain_car(key, steps):
    """The episodes that greedy Sarsa ends."""
    shifts, first = np.outer(np.arange(8), [1, 3]) % 8 / 8, np.arange(8) * 81

    def tiles_of(x, v):
        cells = (shifts + jnp.stack([(x + 1.2) * 8 / 1.7, (v + 0.07) * 8 / 0.14])).astype(jnp.int32)
        return first + 9 * cells[:, 0] + cells[:, 1]

    def step(carry, uniforms):
        w, x, v, tiles, action, episodes = carry
        v = jnp.clip(v + 0.001 * (action - 1) - 0.0025 * jnp.cos(3 * x), -0.07, 0.07)
        x = jnp.clip(x + v, -1.2, 0.5)
        ends = x == 0.5
        x, v = jnp.where(ends, -0.6 + 0.2 * uniforms[0], x), jnp.where(ends | (x == -1.2), 0, v)
        next_tiles = tiles_of(x, v)
        q_next = w[next_tiles].sum(0)
        next_action = _drawn(q_next, 0, uniforms[1])
        error = -1 + jnp.where(ends, 0, q_next[next_action]) - w[tiles, action].sum()
        w = w.at[tiles, action].add(0.5 / 8 * error, unique_indices=True, mode="promise_in_bounds")
        return (w, x, v, next_tiles, next_action, episodes + ends), None

    start = (jnp.zeros((8 * 81, 3)), -0.5, 0.0, tiles_of(-0.5, 0.0), jnp.array(1), 0)
    return lax.scan(step, start, jax.random.uniform(key, (steps, 2)))[0][-1]


def deep_sea(key, steps, size=10, heads=20, replays=8):
    """The total reward of bootstrapped Q-learning at α = 1. The heads lie along the last axis, and learn at once."""
    keys = jax.random.split(key, 3)
    rights = jax.random.randint(keys[0], (size * size,), 0, 2)

    def learn(q, transition):
        pair, arrival, reward, discount = transition[0].astype(int), transition[1].astype(int), *transition[2:]
        target = reward + discount * lax.dynamic_slice_in_dim(q, 2 * arrival, 2).max(0)
        return lax.dynamic_update_index_in_dim(q, target, pair, 0)

    def step(carry, now):
        (q, memory, column, head, total), (time, uniforms) = carry, now
        row = time % size
        head = jnp.where(row == 0, (uniforms[0] * heads).astype(int), head)
        state = row * size + column
        action = (q[2 * state + 1, head] > q[2 * state, head]).astype(int)
        right = action == rights[state]
        reward = right * ((column == size - 1) - 0.01 / size)
        column = jnp.where(row == size - 1, 0, jnp.clip(column + 2 * right - 1, 0, size - 1))
        arrival, discount = (row + 1) % size * size + column, jnp.where(row == size - 1, 0, 0.99)
        transition = jnp.stack([2 * state + action, arrival, reward, discount])
        memory = lax.dynamic_update_index_in_dim(memory, transition, time, 0)
        batch = jnp.concatenate([transition[None], memory[(uniforms[1:] * (time + 1)).astype(int)]])
        q = lax.scan(lambda q, one: (learn(q, one), None), q, batch)[0]
        return (q, memory, column, head, total + reward), None

    start = (
        jax.random.normal(keys[1], (2 * size * size, heads)),
        jnp.zeros((steps, 4)),
        jnp.array(0),
        jnp.array(0),
        0.0,
    )
    return lax.scan(step, start, (jnp.arange(steps), jax.random.uniform(keys[2], (steps, 1 + replays))))[0][-1]


def compiled(task, steps, runs):
    """A function that gives each run's sum."""
    agent, keys = globals()[task], jax.random.split(jax.random.key(0), runs)
    function = jax.jit(jax.vmap(lambda key: agent(key, steps))).lower(keys).compile()
    return lambda: np.asarray(function(keys))
