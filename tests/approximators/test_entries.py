"""Entry-wise operations, totals and moments, against equations written out here and against the NumPy engine."""

from typing import Annotated, NamedTuple

import numpy as np
import pytest

from rlrun.approximators.linear.gathered import GatheredUpdate
from rlrun.approximators.linear.in_place import InPlaceUpdate
from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network import architecture
from rlrun.approximators.network.options import Network
from rlrun.approximators.shape import Shape
from rlrun.compiler.graph.inputs import MAIN
from rlrun.errors import InputError
from rlrun.experience.transition import Mixture
from rlrun.learners import (
    ActorTransition,
    Moment,
    Scalar,
    Trace,
    Weights,
    dot,
    maximum,
    minimum,
    sqrt,
    td_error,
    total,
    where,
)
from rlrun.learners.streaming import StreamActorState, bounded_step
from rlrun.tasks.features.tables import OneHot, SparseTable
from tests.approximators.test_network_updates import (
    DENSE,
    STATES,
    Reference,
    assert_moved_alike,
    backend_of,
    flat,
    learn,
    networks_of,
    random_transitions,
)
from tests.helpers import curve, detail, planned

both_engines = pytest.mark.parametrize("use_numpy", [False, True], ids=["compiled", "numpy"])
PADDED = Network([9, 5], "tanh", layer_norm=True)
BOUNDED = {"alpha": 1, "lmbda": 0.7, "kappa": 0.5, "beta": 0.9, "eps": 0.01}


class State(NamedTuple):
    w: Weights
    z: Trace
    v: Annotated[Moment, "w"]
    size: Scalar


class TwoNetworks(NamedTuple):
    w: Weights
    u: Weights
    z: Trace
    v: Annotated[Moment, "u"]
    size: Scalar


def bounded_td(s: State, t, p):
    delta = td_error(s.w, t)
    z = t.gamma * p.lmbda * s.z + t.x
    v = p.beta * s.v + (1 - p.beta) * (delta * z) ** 2
    u = z / sqrt(v + p.eps)
    step = p.alpha / maximum(1, p.alpha * p.kappa * maximum(abs(delta), 1) * total(abs(u)))
    return State(s.w + step * delta * u, z, v, total(abs(u)))


def odd_td(s: State, t, p):
    """It has a replacing trace, a total inside a total, clipped weights, and functions that are not 0 at 0."""
    z = where(abs(t.x) > 0.1, t.x, 0.5 * s.z)
    v = s.v + np.exp(-abs(z)) + np.log(1 + z * z) + (z > 0.2) + where(t.reward > 0, 0.25, z)
    unit = z / sqrt(dot(t.x, t.x))
    w = s.w + td_error(s.w, t) * unit / (v + 3) ** 1.5 / total(abs(unit))
    return State(minimum(w, 0.4), z, v, total(s.w / s.w))


@both_engines
@pytest.mark.parametrize("table", [DENSE, np.eye(STATES)], ids=["dense", "sparse"])
def test_stream_td_bounds_its_step_by_the_norm_over_all_layers(table, use_numpy):
    networks = networks_of("stream_td", PADDED, SparseTable(table), use_numpy=use_numpy)
    f, w, z, transitions = Reference(PADDED, table), flat(networks, "w"), 0, random_transitions(4)
    starts = {"w": w}
    for t, vectors in transitions:
        delta = f.td_error(w, t, vectors)
        z = t.rho * (t.gamma * 0.8 * z + f.gradient(w, vectors["x"]))
        w = w + delta * z / (2 * max(abs(delta), 1) * np.abs(z).sum())
    learn(networks, transitions)
    assert_moved_alike(networks, starts, w=w)


@both_engines
def test_stream_ac_has_a_trace_and_a_norm_for_each_network(use_numpy):
    networks = networks_of("stream_ac", PADDED, use_numpy=use_numpy, entropy=0.3)
    f, transitions, rng = Reference(PADDED), random_transitions(4), np.random.default_rng(0)
    starts = {name: flat(networks, name) for name in ("w", "theta")}
    w, theta, z, z_theta, signs = *starts.values(), 0, 0, set()
    for t, vectors in transitions:
        score, spread = (Mixture(vectors["x"].state, weights) for weights in rng.normal(size=(2, 3)))
        vectors |= {"score": score, "entropy_gradient": spread}
        delta = f.td_error(w, t, vectors)
        signs.add(np.sign(delta))
        z = t.gamma * 0.8 * z + f.gradient(w, vectors["x"])
        z_theta = t.gamma * 0.8 * z_theta + f.gradient(theta, score) + 0.3 * np.sign(delta) * f.gradient(theta, spread)
        w = w + delta * z / (2 * max(abs(delta), 1) * np.abs(z).sum())
        theta = theta + delta * z_theta / (3 * max(abs(delta), 1) * np.abs(z_theta).sum())
    learn(networks, transitions)
    assert signs == {-1, 1}
    assert_moved_alike(networks, starts, w=w, theta=theta)


@both_engines
def test_a_moment_scales_each_parameters_step(use_numpy):
    networks = networks_of(bounded_td, PADDED, use_numpy=use_numpy, **BOUNDED)
    f, w, z, v, transitions = Reference(PADDED), flat(networks, "w"), 0, 0, random_transitions(3)
    starts = {"w": w}
    for t, vectors in transitions:
        delta = f.td_error(w, t, vectors)
        z = t.gamma * 0.7 * z + f.gradient(w, vectors["x"])
        v = 0.9 * v + 0.1 * (delta * z) ** 2
        u = z / np.sqrt(v + 0.01)
        w = w + delta * u / (0.5 * max(abs(delta), 1) * np.abs(u).sum())
    learn(networks, transitions)
    assert_moved_alike(networks, starts, w=w)
    assert networks.fields()["v"][0] == pytest.approx(v, abs=1e-5)
    assert networks.fields()["size"][0] == pytest.approx(np.abs(u).sum(), rel=1e-5)


@both_engines
@pytest.mark.parametrize("table", [DENSE, np.eye(STATES)], ids=["dense", "sparse"])
def test_in_a_batch_the_entries_are_those_of_the_masked_mean(table, use_numpy):
    mask = np.array([True, False, True, True])
    networks = networks_of(bounded_td, PADDED, SparseTable(table), 4, use_numpy=use_numpy, **BOUNDED | {"lmbda": 0})
    f, w, v, transitions = Reference(PADDED, table), flat(networks, "w"), 0, random_transitions(8)
    starts = {"w": w}
    for batch in transitions[:4], transitions[4:]:
        deltas = np.array([f.td_error(w, t, vectors) for t, vectors in batch])
        gradients = np.array([f.gradient(w, vectors["x"]) for _, vectors in batch])
        v = 0.9 * v + 0.1 * (mask / 4 * deltas @ gradients) ** 2
        norm = np.abs(mask / 4 @ gradients / np.sqrt(v + 0.01)).sum()
        steps = 1 / np.maximum(1, 0.5 * np.maximum(np.abs(deltas), 1) * norm)
        w = w + (mask / 4 * steps * deltas) @ gradients / np.sqrt(v + 0.01)
    learn(networks, transitions, batch=4, counts=mask)
    assert_moved_alike(networks, starts, w=w)


def clipped_ridge(s: State, t, p):
    return State(minimum(0.9 * s.w + 0.1 * td_error(s.w, t) * t.x, 0.4), s.z, s.v, s.size)


@both_engines
def test_a_mask_does_not_shrink_weights_that_are_clipped(use_numpy):
    networks = networks_of(clipped_ridge, PADDED, batch=2, use_numpy=use_numpy)
    f, w, transitions = Reference(PADDED), flat(networks, "w"), random_transitions(2)
    t, vectors = transitions[0]
    learn(networks, transitions, batch=2, counts=[True, False])
    step = 0.1 * f.td_error(w, t, vectors) * f.gradient(w, vectors["x"]) / 2
    assert_moved_alike(networks, {"w": w}, w=np.minimum(0.9 * w + step, 0.4))


@both_engines
def test_every_operation_works_on_the_parameters_and_not_on_their_padding(use_numpy):
    networks = networks_of(odd_td, PADDED, use_numpy=use_numpy)
    f, w, z, v, transitions = Reference(PADDED), flat(networks, "w"), 0, 0, random_transitions(3)
    starts = {"w": w}
    for t, vectors in transitions:
        x = f.gradient(w, vectors["x"])
        z = np.where(abs(x) > 0.1, x, 0.5 * z)
        v = v + np.exp(-abs(z)) + np.log(1 + z * z) + (z > 0.2) + (0.25 if t.reward > 0 else z)
        w = np.minimum(w + f.td_error(w, t, vectors) * z / (v + 3) ** 1.5 / np.abs(z).sum(), 0.4)
    learn(networks, transitions)
    assert_moved_alike(networks, starts, w=w)
    assert networks.fields()["size"][0] == len(w)
    assert networks.parameters.array("v").sum(dtype=float) == pytest.approx(v.sum(), rel=1e-5)


def two_bounded_steps(s: TwoNetworks, t, p):
    """Both networks read one total, and w reads the u that has just taken its step."""
    z = 0.5 * s.z + t.x
    norm = total(abs(z))
    u = s.u + (t.reward - dot(s.u, t.x)) * z / norm
    v = s.v + z * z
    return TwoNetworks(s.w + dot(u, t.x) * z / norm, u, z, v, total(v))


@both_engines
def test_a_total_covers_the_network_whose_update_uses_it(use_numpy):
    networks = networks_of(two_bounded_steps, PADDED, use_numpy=use_numpy)
    f, starts, transitions = Reference(PADDED), {name: flat(networks, name) for name in "wu"}, random_transitions(3)
    w, u, z_w, z_u, squares = *starts.values(), 0, 0, 0
    for t, vectors in transitions:
        x = vectors["x"]
        z_w, z_u = 0.5 * z_w + f.gradient(w, x), 0.5 * z_u + f.gradient(u, x)
        u = u + (t.reward - f(u, x)) * z_u / np.abs(z_u).sum()
        w = w + f(u, x) * z_w / np.abs(z_w).sum()
        squares += z_u @ z_u
    learn(networks, transitions)
    assert_moved_alike(networks, starts, w=w, u=u)
    assert networks.fields()["size"][0] == pytest.approx(squares, rel=1e-5)


@pytest.mark.parametrize(
    ("network", "features", "batch", "learner"),
    [
        (Network([300, 41]), SparseTable(DENSE), 1, two_bounded_steps),
        (Network([21, 7], secondary="head"), OneHot(STATES), 1, two_bounded_steps),
        (Network([150, 19]), SparseTable(DENSE), 5, bounded_td),
    ],
    ids=["wide", "head", "batch"],
)
def test_totals_agree_with_numpy_and_no_digit_depends_on_the_simd_width(network, features, batch, learner, monkeypatch):
    def learned(width, use_numpy=False):
        monkeypatch.setattr(architecture, "simd_width", lambda: width)
        networks = networks_of(learner, network, features, batch, use_numpy=use_numpy, **BOUNDED | {"lmbda": 0})
        learn(networks, random_transitions(3 * batch), batch)
        return np.concatenate([field.ravel() for field in networks.fields().values()])

    narrow = learned(4)
    assert (narrow == learned(8)).all()
    np.testing.assert_allclose(narrow, learned(4, use_numpy=True), rtol=1e-4, atol=2e-6)


def entries_as_weights(s: State, t, p):
    return s._replace(w=s.w + dot(abs(s.w), t.x) * t.x)


def moment_as_weights(s: State, t, p):
    return s._replace(w=s.w + dot(s.v, t.x) * t.x)


def output_of_a_replacing_trace(s: State, t, p):
    return s._replace(w=s.w + dot(s.w, s.z) * t.x, z=maximum(s.z, t.x))


def scaled_too_late(s: State, t, p):
    return s._replace(w=s.w + td_error(s.w, t) * minimum(t.x, 1))


def normalised(s: State, t, p):
    return s._replace(w=s.w + p.alpha * td_error(s.w, t) * t.x / dot(t.x, t.x))


def foreign_moment(s: TwoNetworks, t, p):
    return s._replace(w=s.w + t.x / (1 + s.v))


def unclear_metric(s: TwoNetworks, t, p):
    return s._replace(w=s.w + t.x, u=s.u + t.x, size=total(t.x))


def joint_norm(s: StreamActorState, t: ActorTransition, p):
    norm = total(abs(t.x) + abs(t.score))
    return s._replace(w=s.w + t.x / norm, theta=s.theta + t.score / norm)


def foreign_norm(s: StreamActorState, t: ActorTransition, p):
    return s._replace(w=s.w + bounded_step(t.x, 1, 1, 1), theta=s.theta + t.score / total(abs(t.x)))


@pytest.mark.parametrize(
    ("learner", "batch", "reason"),
    [
        (entries_as_weights, 1, "an entry-wise result, which is no network's output"),
        (moment_as_weights, 1, "with a moment"),
        (output_of_a_replacing_trace, 1, "changes the trace z entry by entry"),
        (scaled_too_late, 4, "differs between a batch's samples"),
        (normalised, 4, "a batch has only their means"),
        (foreign_moment, 1, "entries of v into the update of w"),
        (unclear_metric, 1, "could be over w or u"),
        (joint_norm, 1, "entries of separate networks"),
        (foreign_norm, 1, "updates theta by a total over w"),
    ],
)
def test_what_has_no_meaning_for_a_network_is_refused_with_its_line(learner, batch, reason):
    with pytest.raises(InputError, match=rf"test_entries\.py, line \d+: {learner.__name__} cannot .*{reason}"):
        networks_of(learner, Network([4]), batch=batch, alpha=0.1)


def test_bounded_td_is_the_same_in_lanes_in_arrays_and_on_numpy():
    keys = BOUNDED | {"learner": bounded_td, "task": "boyan", "runs": 1, "steps": 200, "kappa": [0.5, 2]}
    lanes = curve(engine="lanes", **keys)
    assert (lanes[:, -1] < 0.9 * lanes[:, 0]).all()
    for engine in "arrays", "numpy":
        assert curve(engine=engine, **keys) == pytest.approx(lanes, rel=1e-9)


def sparse_table(active):
    rng, table = np.random.default_rng(0), np.zeros((STATES, 60))
    for row in table:
        row[rng.choice(60, active, replace=False)] = rng.uniform(0.5, 1, active)
    return SparseTable(table)


@pytest.mark.parametrize(
    ("learner", "keys", "active", "updater"),
    [
        ("stream_td", {"lmbda": 0}, 1, GatheredUpdate),
        ("stream_td", {"lmbda": 0}, 12, GatheredUpdate),
        ("stream_td", {}, 2, InPlaceUpdate),
        (bounded_td, BOUNDED, 2, InPlaceUpdate),
        (bounded_td, BOUNDED | {"lmbda": 0}, 2, InPlaceUpdate),  # the moment's decay waits
        (odd_td, {}, 2, InPlaceUpdate),  # every weight moves
    ],
)
def test_each_sparse_update_agrees_with_numpy(learner, keys, active, updater):
    fields = []
    for use_numpy in True, False:
        backend, setting = backend_of(learner, use_numpy=use_numpy, **keys)
        linear = Linear(backend, {MAIN: sparse_table(active)}, Shape(3, mixtures=("x_next",)), setting, {"w": 0.1})
        learn(linear, random_transitions(60))
        fields.append(linear.fields())
    assert isinstance(linear.updater, updater)
    assert np.ptp(fields[0]["w"]) > 0.01
    for name in fields[0].keys() - {"z"}:
        np.testing.assert_allclose(fields[1][name], fields[0][name], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("tilings", [4, 16])
def test_a_bounded_step_does_not_depend_on_the_number_of_tilings(tilings):
    """The first step has δ = −1, so with κ = 2 it moves the value by half of that."""
    keys = {"task": "mountain_car", "task.tilings": tilings, "episodes": 1, "task.max_steps": 1, "engine": "numpy"}
    weights = detail(learner="stream_td", alpha=1, runs=1, metrics=["return"], **keys)["weights"]
    assert weights[0, -1].sum() == pytest.approx(-0.5)


def watches_its_gradient(s: State, t, p):
    return s._replace(w=s.w + p.alpha * td_error(s.w, t) * t.x, size=total(abs(t.x)))


def by_the_last_norm(s: State, t, p):
    return s._replace(w=s.w + p.alpha * td_error(s.w, t) * t.x / (1 + s.size), size=total(abs(t.x)))


def by_signs(s: State, t, p):
    g = td_error(s.w, t) * t.x
    return s._replace(w=s.w + p.alpha * ((g > 0) - (g < 0)))


@pytest.mark.parametrize(
    ("keys", "step_rule"),
    [
        ({"learner": bounded_td} | BOUNDED, "constant"),
        ({"learner": by_the_last_norm, "alpha": 0.1}, "constant"),
        ({"learner": by_signs, "alpha": 0.1}, "constant"),
        ({"learner": normalised, "alpha": 0.1}, "constant"),
        ({"learner": "true_online_td"}, "constant"),
        ({"learner": watches_its_gradient, "alpha": 0.1}, "adam"),
    ],
    ids=lambda value: value if isinstance(value, str) else getattr(value["learner"], "__name__", value["learner"]),
)
def test_a_networks_default_rule_gives_way_to_a_learners_own(keys, step_rule):
    assert planned(task="collision", network="mlp", **keys).job.config["step_rule"] == step_rule


@pytest.mark.parametrize("keys", [{}, {"engine": "numpy"}, {"network": "mlp"}], ids=str)
def test_a_second_step_rule_is_refused(keys):
    with pytest.raises(InputError, match=r"stream_td sets the size of its own steps.*Use step_rule=constant"):
        planned(task="collision", learner="stream_td", step_rule="rmsprop", **keys)


class NamedLikeWeights(NamedTuple):
    w: Weights
    u: Annotated[Moment, "w"]


def moves_by_its_moment(s: NamedLikeWeights, t, p):
    return NamedLikeWeights(s.w + s.u, s.u)


def test_a_moment_starts_at_0_where_the_task_starts_weights_of_its_name():
    errors = curve(task="baird_gem", learner=moves_by_its_moment, runs=1, steps=5, metrics=["rmsve"])
    assert (errors == errors[0, 0]).all()


class Unowned(NamedTuple):
    w: Weights
    v: Moment


def unowned(s: Unowned, t, p):
    return s


def total_of_a_number(s: State, t, p):
    return s._replace(size=total(t.reward))


@pytest.mark.parametrize(
    ("learner", "message"), [(unowned, "needs the weights that v belongs to"), (total_of_a_number, "takes one vector")]
)
def test_a_mistake_is_named(learner, message):
    with pytest.raises(InputError, match=message):
        planned(task="collision", learner=learner)
