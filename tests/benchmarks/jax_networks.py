"""DQN and online Sarsa(λ) on CartPole in JAX, with a 4-H-H-2 ReLU network in float32.

JAX gets every advantage found: random numbers are a cheap hash, drawn a block of steps at a time; the target network is
copied outside the inner scan; the replay is one array; Adam is written out; and seeds run side by side under vmap.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

BATCH, CAPACITY, BLOCK, GAMMA, LAMBDA, EPSILON = 32, 10_000, 100, 0.99, 0.8, 0.1
ALPHAS = {"dqn": 1e-3, "online": 1e-4}
# dot: matrix products. fused: multiply-and-sum, which XLA may fuse. thin: dot for the H × H product only.
LAYOUTS = ("dot", "thin", "fused")
STRIDE = BATCH + 8  # random numbers set aside for each step
U32, F32 = jnp.uint32, jnp.float32
tree = jax.tree_util.tree_map


def mix(x):
    x = (x ^ (x >> 16)) * U32(0x7FEB352D)
    x = (x ^ (x >> 15)) * U32(0x846CA68B)
    return x ^ (x >> 16)


def uniform(key, first, count):
    return (mix(mix(U32(first) + jnp.arange(count, dtype=U32)) ^ key) >> 8).astype(F32) / 2**24


def cartpole(s, action):
    _, speed, angle, spin = s
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    push = (jnp.where(action > 0, F32(10), F32(-10)) + 0.05 * spin * spin * sin) / 1.1
    turn = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos * cos / 1.1))
    s = s + 0.02 * jnp.stack([speed, push - 0.05 * turn * cos / 1.1, spin, turn])
    return s, (abs(s[0]) > 2.4) | (abs(s[2]) > 0.20943951)


def first_weights(key, hidden):
    weights, used = [], 0
    for rows, columns in (4, hidden), (hidden, hidden), (hidden, 2):
        for shape in (rows, columns), (columns,):
            count = int(np.prod(shape))
            weights.append((2 * uniform(key, used, count).reshape(shape) - 1) * F32(rows**-0.5))
            used += count
    return weights


def values(w, x, layout):
    def times(x, w):
        if layout == "dot" or (layout == "thin" and w.shape[0] == w.shape[1]):
            return x @ w
        return (x[..., None] * w).sum(-2)

    x = jax.nn.relu(times(x, w[0]) + w[1])
    x = jax.nn.relu(times(x, w[2]) + w[3])
    return times(x, w[4]) + w[5]


def choose(q, u):
    return jnp.where(u[0] < EPSILON, u[1] < 0.5, q[1] > q[0]).astype(F32)


def of_action(q, action):
    return jnp.where(action > 0, q[..., 1], q[..., 0])


def go_on(s, fell, length, u):
    over = fell | (length == 499)
    return jnp.where(over, (u[2:6] - 0.5) * 0.1, s), jnp.where(over, 0, length + 1), over


def dqn_step(layout, target, state, t, u):
    w, m, v, replay, s, length = state
    action = choose(values(w, s, layout), u)
    after, fell = cartpole(s, action)
    row = jnp.concatenate([s, after, jnp.stack([action, F32(1), jnp.where(fell, F32(0), F32(GAMMA))])])
    replay = lax.dynamic_update_index_in_dim(replay, row, t % CAPACITY, 0)
    rows = replay.at[(u[8:] * jnp.minimum(t + 1, CAPACITY)).astype(jnp.int32)].get(mode="promise_in_bounds")
    goal = rows[:, 9] + rows[:, 10] * values(target, rows[:, 4:8], layout).max(-1)
    g = jax.grad(lambda w: 0.5 * jnp.mean((goal - of_action(values(w, rows[:, :4], layout), rows[:, 8])) ** 2))(w)
    m = tree(lambda m, g: 0.9 * m + 0.1 * g, m, g)
    v = tree(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
    root = jnp.sqrt(1 - F32(0.999) ** F32(t + 1))
    size = ALPHAS["dqn"] * root / (1 - F32(0.9) ** F32(t + 1))
    w = tree(lambda w, m, v: w - size * m / (jnp.sqrt(v) + 1e-8 * root), w, m, v)
    s, length, over = go_on(after, fell, length, u)
    return (w, m, v, replay, s, length), over


def online_step(layout, _, state, t, u):
    w, z, action, s, length = state
    q, backward = jax.vjp(lambda w: values(w, s, layout), w)
    is_first = length == 0
    action = jnp.where(is_first, choose(q, u[6:]), action)
    (g,) = backward(jnp.stack([1 - action, action]))
    after, fell = cartpole(s, action)
    q_next = values(w, after, layout)
    next_action = choose(q_next, u)
    goal = 1 + jnp.where(fell, F32(0), F32(GAMMA)) * of_action(q_next, next_action)
    move = ALPHAS["online"] * (goal - of_action(q, action))
    decay = jnp.where(is_first, F32(0), F32(GAMMA * LAMBDA))
    z = tree(lambda z, g: decay * z + g, z, g)
    w = tree(lambda w, z: w + move * z, w, z)
    s, length, over = go_on(after, fell, length, u)
    return (w, z, next_action, s, length), over


def compiled(work, hidden, seeds, layout, steps):
    """A function that runs all seeds, and gives the mean return of the episodes that each ended."""

    def start(key):
        w, s = first_weights(~key, hidden), (uniform(~key, 2**30, 4) - 0.5) * 0.1
        zeros = tree(jnp.zeros_like, w)
        own = (zeros, jnp.zeros((CAPACITY, 11), F32)) if work == "dqn" else (F32(0),)
        return (w, zeros, *own, s, jnp.int32(0))

    def draws(key, block):
        numbers = uniform(key, block * BLOCK * STRIDE, BLOCK * STRIDE).reshape(BLOCK, STRIDE)
        return numbers if work == "dqn" else numbers[:, :8]

    def step(*arguments):
        return (dqn_step if work == "dqn" else online_step)(layout, *arguments)

    keys = mix(jnp.arange(1, seeds + 1, dtype=U32))
    if seeds == 1:
        keys = keys[0]
    else:
        start, draws, step = jax.vmap(start), jax.vmap(draws, (0, None), 1), jax.vmap(step, (0, 0, None, 0))

    def run(keys):
        def block(state, number):
            target, times = state[0], number * BLOCK + jnp.arange(BLOCK)
            state, overs = lax.scan(lambda state, x: step(target, state, *x), state, (times, draws(keys, number)))
            return state, overs.sum(0)

        state, ended = lax.scan(block, start(keys), jnp.arange(steps // BLOCK))
        unfinished = state[-1]
        return state[0], (steps - unfinished) / ended.sum(0)

    with jax.enable_x64(False):  # the other baselines turn float64 on
        function = jax.jit(run).lower(keys).compile()
    return lambda: np.atleast_1d(jax.block_until_ready(function(keys))[1])
