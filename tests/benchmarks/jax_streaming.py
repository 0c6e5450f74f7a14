"""Stream Q(λ) on CartPole in JAX, in float32, with its seeds side by side under vmap. docs/streaming.md has the method.

It shares no code with rlrun, so it also checks what rlrun learns.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

GAMMA, LAMBDA, ALPHA, KAPPA, SPARSITY, TIME_LIMIT = 0.99, 0.8, 1.0, 2.0, 0.9, 500
DECAY_SHARE = 0.05  # of a run, over which ε falls from 1 to 0.01


class Moments(NamedTuple):
    """Welford's running statistics."""

    count: jax.Array
    mean: jax.Array
    squares: jax.Array

    def with_sample(self, x):
        mean = self.mean + (x - self.mean) / (self.count + 1)
        return Moments(self.count + 1, mean, self.squares + (x - self.mean) * (x - mean))

    def sd(self):
        variance = jnp.where(self.count < 2, 1, self.squares / jnp.maximum(self.count - 1, 1))
        return jnp.sqrt(variance + 1e-8)

    def standardized(self, x):
        return (x - self.mean) / self.sd()


class State(NamedTuple):
    layers: list
    z: list
    cart: jax.Array
    x: jax.Array  # the cart's state, standardised
    length: jax.Array  # of the episode so far
    u: jax.Array  # the discounted sum of its rewards
    of_carts: Moments
    of_u: Moments


def cartpole(cart, action):
    _, speed, angle, spin = cart
    push = (jnp.where(action == 1, 10.0, -10.0) + 0.05 * spin**2 * jnp.sin(angle)) / 1.1
    turn = (9.8 * jnp.sin(angle) - jnp.cos(angle) * push) / (0.5 * (4 / 3 - 0.1 * jnp.cos(angle) ** 2 / 1.1))
    cart = cart + 0.02 * jnp.stack([speed, push - 0.05 * turn * jnp.cos(angle) / 1.1, spin, turn])
    return cart, (abs(cart[0]) > 2.4) | (abs(cart[2]) > math.radians(12))


def sparse_layer(key, inputs, outputs):
    values, order = jax.random.uniform(key, (2, inputs, outputs))
    kept = order.argsort(0).argsort(0) >= min(math.ceil(SPARSITY * inputs), inputs - 1)
    return kept * (2 * values - 1) / math.sqrt(inputs), jnp.zeros(outputs)


def action_values(layers, x):
    for weights, bias in layers[:-1]:
        x = x @ weights + bias
        x = jax.nn.leaky_relu((x - x.mean()) * jax.lax.rsqrt(x.var() + 1e-5))
    weights, bias = layers[-1]
    return x @ weights + bias


def step(s, inputs):
    epsilon, uniforms = inputs
    q, backward = jax.vjp(lambda layers: action_values(layers, s.x), s.layers)
    explores = (uniforms[0] < epsilon) | (q[0] == q[1])
    action = jnp.where(explores, (uniforms[1] < 0.5).astype(int), q.argmax())
    arrival, terminated = cartpole(s.cart, action)
    ended = terminated | (s.length + 1 == TIME_LIMIT)

    u = 1 + GAMMA * s.u
    of_u = s.of_u.with_sample(u)
    of_carts = s.of_carts.with_sample(arrival)
    q_next = action_values(s.layers, of_carts.standardized(arrival))
    delta = 1 / of_u.sd() + GAMMA * ~terminated * q_next.max() - q[action]

    decay = GAMMA * LAMBDA * (s.length > 0) * (q[action] == q.max())
    (gradient,) = backward(jax.nn.one_hot(action, 2))
    z = jax.tree.map(lambda z, gradient: decay * z + gradient, s.z, gradient)
    size = sum(abs(part).sum() for part in jax.tree.leaves(z))
    step_size = ALPHA / jnp.maximum(1, ALPHA * KAPPA * jnp.maximum(abs(delta), 1) * size)
    layers = jax.tree.map(lambda w, z: w + step_size * delta * z, s.layers, z)

    cart = jnp.where(ended, 0.1 * uniforms[2:] - 0.05, arrival)
    length = (s.length + 1) * ~ended
    return State(layers, z, cart, of_carts.standardized(cart), length, u * ~ended, of_carts, of_u), ended


def mean_return(key, hidden, steps):
    """Of the episodes that one run ended."""
    *layer_keys, cart_key, steps_key = jax.random.split(key, 5)
    shapes = [(4, hidden), (hidden, hidden), (hidden, 2)]
    layers = [sparse_layer(key, *shape) for key, shape in zip(layer_keys, shapes, strict=True)]
    cart = 0.1 * jax.random.uniform(cart_key, (4,)) - 0.05
    zero = jnp.float32(0)
    start = State(
        layers=layers,
        z=jax.tree.map(jnp.zeros_like, layers),
        cart=cart,
        x=jnp.zeros(4),
        length=jnp.int32(0),
        u=zero,
        of_carts=Moments(zero + 1, cart, jnp.zeros(4)),
        of_u=Moments(zero, zero, zero),
    )
    epsilons = jnp.maximum(1 - 0.99 * jnp.arange(steps) / (DECAY_SHARE * steps), 0.01)
    last, ended = jax.lax.scan(step, start, (epsilons, jax.random.uniform(steps_key, (steps, 6))))
    return (steps - last.length) / ended.sum()


def compiled(hidden, seeds, steps):
    """A function that runs all seeds, and gives the mean return of each."""
    with jax.enable_x64(False):  # the other baselines turn float64 on
        keys = jax.random.split(jax.random.key(0), seeds)
        function = jax.jit(jax.vmap(lambda key: mean_return(key, hidden, steps))).lower(keys).compile()
    return lambda: np.asarray(function(keys))
