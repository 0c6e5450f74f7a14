"""The table of winners has the results' own numbers, under an analysis that agrees with closed forms."""

import pytest
from matplotlib.figure import Figure

from rlrun import InputError, plots
from tests.helpers import detail, run

BRIEF = {"learner": "td", "runs": 1, "steps": 10, "engine": "numpy"}


def table_of(results, **keys):
    """The texts of each row, by the row's name."""
    ax = Figure().add_subplot()
    plots.winners(results, ax, **keys)
    names = [" ".join(label.get_text().split()) for label in ax.get_yticklabels()]
    rows = {name: [] for name in names}
    for text in ax.texts:
        _, y = text.get_position()
        rows[names[y]].append(text.get_text())
    return rows


def test_the_table_has_the_analysis_and_the_fresh_scores():
    keys = {"task": "baird", "task.pi_dashed": [0, 0.5, 0.86], "runs": 4, "fresh_runs": 4, "steps": 3000}
    results = run(learner=["td", "gtd2"], alpha=[2**-5, 2**-4], eta=2**-2, engine="arrays", **keys)
    table = table_of(results)
    assert table["task.pi_dashed"] == ["0.86", "0.5", "0"]
    assert table["Policies differ by"] == ["0%", "36%", "86%"]
    assert table["TD(0) is"] == ["stable", "stable", "unstable"]
    assert table["F's variance is"] == ["finite", "infinite", "infinite"]
    assert table["TD"][0].endswith("★")
    assert table["TD"][2] == "diverged"

    best = results.best.query("learner == 'gtd2'").sort_values("task.pi_dashed", ascending=False)
    for fresh, column in ((None, "fresh"), (False, "auc")):
        shown = [float(text.removesuffix("★")) for text in table_of(results, fresh=fresh)["GTD2"]]
        assert shown == pytest.approx(best[column].tolist(), rel=0.005)


def test_methods_with_different_behaviours_have_no_one_analysis():
    results = run(task="collision", exploration="epsilon_greedy", exploration__epsilon=[0.1, 1], **BRIEF)
    assert table_of(results)["TD(0) is"] == ["?"]


@pytest.mark.parametrize("solid", [0.1, 0.9])
def test_the_outlook_on_bairds_chain_has_its_closed_form(solid):
    found = detail(task="baird_gem", task__pi_solid=solid, **BRIEF)
    assert found["policy_distance"] == pytest.approx(abs(solid - 1 / 7))
    assert found["follow_on_growth"] == pytest.approx(0.99**2 * (7 * solid**2 + 7 / 6 * (1 - solid) ** 2))
    assert found["td_unstable"] == (solid == 0.9)


def test_collisions_behaviour_turns_as_often_as_it_is_told():
    # Per episode, the first four states have 2.5 visits in all, and the last four 1 + 0.2 + 0.04 + 0.008.
    found = detail(task="collision", task__mu_turn=0.8, **BRIEF)
    assert found["policy_distance"] == pytest.approx(0.8 * 1.248 / (2.5 + 1.248))


def test_a_behaviour_that_always_turns_is_refused():
    # It would never reach the reward, so every true value would come out as 0, and so would the error.
    with pytest.raises(InputError, match="behaviour policy never takes action forward in state"):
        run(task="collision", task__mu_turn=1, **BRIEF)


def test_only_an_error_at_step_0_is_shown_as_that_before_learning():
    results = run(task="collision", **BRIEF | {"learner": "etd"})
    (start,) = table_of(results)["Before learning"]
    assert float(start) == pytest.approx(results.curves.query("metric == 'rmsve'")["mean"].iloc[0], rel=0.005)
    assert table_of(results, metric="emphasis_error")["Before learning"] == [""]


def test_a_small_error_keeps_three_digits():
    keys = {"learner": "td", "task.features": "tabular", "task.mu_turn": 0, "alpha": 0.25, "select": "final"}
    results = run(task="collision", runs=1, steps=400, engine="numpy", **keys)
    (final,) = results.best.final
    assert 0.001 < final < 0.05
    assert float(table_of(results)["TD"][0]) == pytest.approx(final, rel=0.005)
