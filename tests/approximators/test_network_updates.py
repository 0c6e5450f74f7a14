"""A network's updates, against equations written out here on gradients from finite differences."""

from itertools import pairwise

import numpy as np
import pytest

from rlrun.approximators.backend import Backend
from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network import architecture, kernels, passes, stages, zeros
from rlrun.approximators.network.approximator import Networks
from rlrun.approximators.network.backend import NetworkBackend
from rlrun.approximators.network.options import Network
from rlrun.approximators.shape import Shape
from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.update import Update
from rlrun.compiler.machine import kernel_address
from rlrun.config.files import Catalog
from rlrun.config.layers import merge
from rlrun.config.options import Options
from rlrun.errors import InputError
from rlrun.experience.transition import Mixture, Numbers, OneAction
from rlrun.learners.step_rules import STEP_RULES
from rlrun.tasks.features.tables import OneHot, SparseTable
from rlrun.values import as_typed, keys_of
from tests.helpers import LEARNERS, weights_of

OPTIONS = Options(Catalog())
STATES, ACTIONS = 6, 3
DENSE = np.random.default_rng(0).normal(size=(STATES, 4)).astype(np.float32).astype(float)
LENGTHS = {"truncation": 2, "target.n": 2}
UNLIFTABLE = {"lstd", "lsetd", "gemetd_compat"}


def backend_of(learner, step_rule="constant", use_numpy=False, **parameters):
    """The learner is a name, or a function with all its parameters."""
    if callable(learner):
        return Backend(Update(learner, tuple(parameters)), use_numpy), np.array(list(parameters.values()), float)
    option = OPTIONS.get("learner", learner)
    keys = option.keys | keys_of(STEP_RULES[step_rule], "")
    values = merge(option.layers).values | parameters
    setting = np.array([as_typed(values.get(name, key.default)) for name, key in keys.items()], float)
    function = OPTIONS.code.function(option.choice.function)
    update = Update(function, tuple(keys), option.choice.step_sizes, step_rule, lengths=LENGTHS)
    return Backend(update, use_numpy), setting


def networks_of(learner, network, features=None, batch=1, prior_scale=0, **keys):
    """Every parameter starts at random, so that no gradient is 0."""
    (backend, setting), rng = backend_of(learner, **keys), np.random.default_rng(1)
    kind = NetworkBackend(backend, network, Shape(ACTIONS), batch, prior_scale)
    networks = Networks(kind, {MAIN: features or SparseTable(DENSE)}, setting, rng, {})
    for field in networks.parameters.layout.fields if network.hidden else ():
        for weights, biases in networks.parameters.layers(field):
            weights[:], biases[:] = rng.normal(0, len(weights) ** -0.5, weights.shape), rng.normal(0, 0.3, len(biases))
    return networks


def flat(networks, field):
    return np.concatenate([part.ravel() for layer in networks.parameters.layers(field) for part in layer]).astype(float)


def random_transitions(count):
    rng, found = np.random.default_rng(2), []
    for _ in range(count):
        (state, next_state), mixture = rng.integers(STATES, size=2), rng.dirichlet(np.ones(ACTIONS))
        numbers = Numbers(rng.normal(), *rng.uniform(0.5, 1, 12))
        vectors = {"x": OneAction(state, rng.integers(ACTIONS)), "x_next": Mixture(next_state, mixture)}
        found.append((numbers, vectors))
    return found


def learn(approximator, transitions, batch=1, counts=None):
    for first in range(0, len(transitions), batch):
        if batch == 1:
            approximator.update(0, transitions[first][0].only(approximator.numbers), transitions[first][1])
            continue
        approximator.start_batch(0)
        for row, (numbers, vectors) in enumerate(transitions[first : first + batch]):
            approximator.add(numbers.only(approximator.numbers), vectors, counts is None or counts[row])
        approximator.finish_batch()


class Reference:
    """A network in float64, as a function of its flat parameters."""

    def __init__(self, network, table=DENSE):
        self.network, self.table = network, table

    def __call__(self, parameters, vector):
        units = self.table[vector.state]
        for index, (inputs, outputs) in enumerate(pairwise([len(units), *self.network.hidden, ACTIONS])):
            weights, biases, parameters = np.split(parameters, [inputs * outputs, (inputs + 1) * outputs])
            units = units @ weights.reshape(inputs, outputs) + biases
            if index < len(self.network.hidden):
                if self.network.layer_norm:
                    units = (units - units.mean()) / np.sqrt(units.var() + 1e-5)
                if self.network.activation == "tanh":
                    units = np.tanh(units)
                else:
                    units = np.where(units > 0, units, (self.network.activation == "leaky_relu") * 0.01 * units)
        return sum(vector.weight(term) * units[vector.action(term)] for term in range(vector.terms))

    def gradient(self, parameters, vector):
        nudges = 1e-6 * np.eye(len(parameters))
        return np.array([self(parameters + one, vector) - self(parameters - one, vector) for one in nudges]) / 2e-6

    def td_error(self, w, t, vectors):
        return t.reward + t.gamma_next * self(w, vectors["x_next"]) - self(w, vectors["x"])


def assert_moved_alike(networks, starts, **ends):
    for field, end in ends.items():
        change = end - starts[field]
        assert np.abs(change).max() > 1e-3
        np.testing.assert_allclose(flat(networks, field) - starts[field], change, atol=1e-4 * np.abs(change).max())


@pytest.mark.parametrize("use_numpy", [False, True])
@pytest.mark.parametrize(
    "network",
    [
        Network([5]),
        Network([9, 4, 3], "tanh"),
        Network([9, 5], layer_norm=True),
        Network([4, 9], "tanh", layer_norm=True),
        Network([9, 5], "leaky_relu", layer_norm=True),
    ],
)
@pytest.mark.parametrize("table", [DENSE, np.eye(STATES)], ids=["dense", "sparse"])
def test_td_lambda_follows_a_trace_of_gradients(network, table, use_numpy):
    networks = networks_of("td", network, SparseTable(table), use_numpy=use_numpy, alpha=0.05, lmbda=0.7)
    f, w, z, transitions = Reference(network, table), flat(networks, "w"), 0, random_transitions(3)
    starts = {"w": w}
    for t, vectors in transitions:
        z = t.rho * (t.gamma * 0.7 * z + f.gradient(w, vectors["x"]))
        w = w + 0.05 * f.td_error(w, t, vectors) * z
    learn(networks, transitions)
    assert_moved_alike(networks, starts, w=w)
    assert networks.values(0, 2) == pytest.approx([f(w, OneAction(2, one)) for one in range(ACTIONS)], abs=1e-5)


@pytest.mark.parametrize("use_numpy", [False, True])
def test_tdrc_lambda_keeps_a_trace_for_each_network_and_one_of_outputs(use_numpy):
    networks = networks_of(
        "tdrc", network := Network([6, 5], "tanh"), use_numpy=use_numpy, alpha=0.05, lmbda=0.6, eta=2
    )
    starts, f, transitions = {name: flat(networks, name) for name in "wv"}, Reference(network), random_transitions(3)
    w, v, z_w, z_v, z_output = *starts.values(), 0, 0, 0
    for t, vectors in transitions:
        x, x_next, delta, decay = *vectors.values(), f.td_error(w, t, vectors), t.gamma * 0.6
        z_w, z_v = t.rho * (decay * z_w + f.gradient(w, x)), t.rho * (decay * z_v + f.gradient(v, x))
        z_output = t.rho * (decay * z_output + f(v, x))
        w = w + 0.05 * (delta * z_w - t.gamma_next * 0.4 * z_output * f.gradient(w, x_next))
        v = v + 0.1 * (delta * z_v - f(v, x) * f.gradient(v, x) - v)
    learn(networks, transitions)
    assert_moved_alike(networks, starts, w=w, v=v)


@pytest.mark.parametrize("use_numpy", [False, True])
def test_gemetd_weights_its_step_by_the_updated_emphasis_network(use_numpy):
    networks = networks_of(
        "gemetd", network := Network([7]), use_numpy=use_numpy, alpha=0.1, gem_alpha=0.2, gem_beta=0.1
    )
    starts, f, transitions = {name: flat(networks, name) for name in "wuk"}, Reference(network), random_transitions(2)
    w, u, k = starts.values()
    for t, vectors in transitions:
        (x, x_next), c = vectors.values(), t.gamma_next * t.rho
        k_step = (t.interest_next + c * f(u, x) - f(u, x_next) - f(k, x_next)) * f.gradient(k, x_next)
        u = u + 0.2 * (f(k, x_next) * (f.gradient(u, x_next) - c * f.gradient(u, x)) - 0.1 * u)
        k = k + 0.2 * k_step
        w = w + 0.1 * f(u, x) * t.rho * f.td_error(w, t, vectors) * f.gradient(w, x)
    learn(networks, transitions)
    assert_moved_alike(networks, starts, w=w, u=u, k=k)


@pytest.mark.parametrize("use_numpy", [False, True])
def test_qrc_is_adam_on_a_masked_batchs_mean_with_a_head_that_sends_no_gradient_down(use_numpy):
    network, mask = Network([6, 5], "tanh", secondary="head"), [True, True, False, True, True]
    networks = networks_of("tdrc", network, batch=5, use_numpy=use_numpy, step_rule="adam", alpha=0.01, eta=0.5)
    f, transitions, head = Reference(network), random_transitions(10), (5 + 1) * ACTIONS
    starts = {"w": flat(networks, "w"), "v": flat(networks, "v")}
    now, means, squares = dict(starts), {"w": 0, "v": 0}, {"w": 0, "v": 0}
    for count in 1, 2:
        w, g = now["w"], {"w": 0, "v": 0}
        v = np.concatenate([w[:-head], now["v"][-head:]])
        for (t, vectors), counts in zip(transitions[5 * count - 5 :], mask, strict=False):
            x, x_next, delta = *vectors.values(), f.td_error(w, t, vectors)
            g["w"] += counts / 5 * t.rho * (delta * f.gradient(w, x) - t.gamma_next * f(v, x) * f.gradient(w, x_next))
            g["v"] += counts / 5 * ((t.rho * delta - f(v, x)) * f.gradient(v, x) - v) * (np.arange(len(v))[::-1] < head)
        for name, alpha in ("w", 0.01), ("v", 0.005):
            means[name], squares[name] = 0.9 * means[name] + 0.1 * g[name], 0.999 * squares[name] + 0.001 * g[name] ** 2
            scale = np.sqrt(squares[name] / (1 - 0.999**count)) + 1e-8
            now[name] = now[name] + alpha * means[name] / (1 - 0.9**count) / scale
    learn(networks, transitions, batch=5, counts=mask)
    assert_moved_alike(networks, starts, **now)


@pytest.mark.parametrize("use_numpy", [False, True])
def test_a_prior_adds_to_the_output_and_never_learns(use_numpy):
    networks = networks_of("td", network := Network([6]), prior_scale=3, use_numpy=use_numpy, alpha=0.1)
    f, w, prior = Reference(network), flat(networks, "w"), flat(networks, "w prior")
    ((t, vectors),) = random_transitions(1)
    unscaled = networks_of("td", network, prior_scale=1)
    assert f(prior, vectors["x"]) == pytest.approx(3 * f(flat(unscaled, "w prior"), vectors["x"]), rel=1e-5)
    delta = f.td_error(w, t, vectors) + f.td_error(prior, t, vectors) - t.reward
    learn(networks, [(t, vectors)])
    assert_moved_alike(networks, {"w": w}, w=(new := w + 0.1 * t.rho * delta * f.gradient(w, vectors["x"])))
    assert (flat(networks, "w prior") == prior).all()
    assert networks.values(0, 4)[1] == pytest.approx(f(new, OneAction(4, 1)) + f(prior, OneAction(4, 1)), abs=1e-5)


@pytest.mark.parametrize("batch", [1, 13])
@pytest.mark.parametrize("features", [SparseTable(DENSE), OneHot(STATES)], ids=["dense", "sparse"])
def test_wide_layers_agree_with_numpy_and_no_digit_depends_on_the_simd_width(features, batch, monkeypatch):
    def learned(width, use_numpy=False):
        monkeypatch.setattr(architecture, "simd_width", lambda: width)
        network = Network([75, 41], layer_norm=batch > 1)
        networks = networks_of(
            "gtd2", network, features, batch, use_numpy=use_numpy, alpha=0.02, lmbda=0.5 * (batch == 1)
        )
        learn(networks, random_transitions(3 * batch), batch)
        return np.concatenate([flat(networks, "w"), flat(networks, "v")])

    narrow = learned(4)
    assert (narrow == learned(8)).all()
    np.testing.assert_allclose(narrow, learned(4, use_numpy=True), atol=2e-6)


@pytest.mark.parametrize(("hidden", "batch"), [([64, 64], 32), ([61, 75, 20, 64], 45)])
def test_skipping_the_zeros_of_relus_changes_no_digit(hidden, batch, monkeypatch):
    """These layers are wide enough for it in vectors of 8 float32 numbers, and not in vectors of 16."""
    skipped = []

    def counted(*arguments):
        product = zeros.skipping_zeros(*arguments)
        skipped.append(product.terms is not None)
        return product

    def learned(width):
        skipped.clear()
        monkeypatch.setattr(architecture, "simd_width", lambda: width)
        networks = networks_of("gtd2", Network(hidden), batch=batch, alpha=0.02, lmbda=0)
        learn(networks, random_transitions(3 * batch), batch)
        return np.concatenate([flat(networks, "w"), flat(networks, "v")])

    for module in passes, stages:
        monkeypatch.setattr(module, "skipping_zeros", counted)
    # A kernel is written even if the cache has it, so that its products are counted.
    monkeypatch.setattr(kernels, "kernel_address", lambda recipe, write: kernel_address(write(), write))
    narrow = learned(4)
    assert any(skipped)
    wide = learned(8)
    assert not any(skipped)
    assert (narrow == wide).all()


@pytest.mark.parametrize("learner", sorted(LEARNERS.keys() - UNLIFTABLE))
def test_with_no_hidden_layer_a_network_is_the_linear_learner(learner):
    # Where a trace is dotted with weights, the network's trace holds their old outputs. So those agree only at λ = 0.
    lmbda = 0 if learner in ("gtd", "tdrc", "gtd2", "pgtd2", "htd") else 0.5
    keys, transitions = {"alpha": 0.05, "gem_alpha": 0.05, "lmbda": lmbda, "cap": 0}, random_transitions(30)
    backend, setting = backend_of(learner, **keys)
    linear = Linear(backend, {MAIN: SparseTable(DENSE)}, Shape(ACTIONS, mixtures=("x_next",)), setting, {})
    networks = networks_of(learner, Network([]), **keys)
    for approximator in linear, networks:
        learn(approximator, transitions)
    size = np.abs(weights_of(linear)).max()
    assert size > 1e-4
    np.testing.assert_allclose(weights_of(networks), weights_of(linear), atol=1e-5 * size)


@pytest.mark.parametrize("step_rule", sorted(STEP_RULES))
def test_so_it_is_under_each_step_rule(step_rule):
    backend, setting = backend_of("tdrc", step_rule, eta=2, decay_time=5)
    linear = Linear(backend, {MAIN: SparseTable(DENSE)}, Shape(ACTIONS, mixtures=("x_next",)), setting, {})
    both = [
        networks_of("tdrc", Network([]), step_rule=step_rule, use_numpy=use_numpy, eta=2, decay_time=5)
        for use_numpy in (0, 1)
    ]
    for approximator in linear, *both:
        learn(approximator, random_transitions(20))
    for networks in both:
        np.testing.assert_allclose(weights_of(networks), weights_of(linear), atol=1e-6)


@pytest.mark.parametrize("learner", sorted(UNLIFTABLE & LEARNERS.keys()))
def test_a_learner_outside_the_rule_is_refused_with_its_line(learner):
    with pytest.raises(InputError, match=rf"learners[/\\]\w+\.py, line \d+: {learner} cannot run on a network: it "):
        networks_of(learner, Network([4]), lmbda=0.5)
