"""Figures need no repair, look as the user asks, and never let different tasks compete."""

import io
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex, to_rgb

import rlrun
from rlrun import plots
from rlrun.plots.style import SPARE
from tests.figure_checks import drawn_texts, faults
from tests.helpers import LEARNERS, ROOT, run

OWN_LABEL = "A learner of my own, with a long name"
TINY = {"runs": 3, "steps": 200, "metrics": ["rmsve"]}


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    """Six learners on two tasks."""
    folder = tmp_path_factory.mktemp("conf")
    (folder / "learner").mkdir()
    (folder / "learner/own.yaml").write_text(f"update: rlrun.learners.td.td\nlabel: {OWN_LABEL}\nalpha: 0.1\nlmbda: 0")
    learners = ["td", "etd", "gemetd", "gtd", "tdrc", "own"]
    keys = {"alpha": "2**-8..2**-4", "lmbda": [0, 0.9], "config_dir": folder}
    return run(task=["collision", "boyan"], learner=learners, **keys, **TINY)


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def labelled_lines(figure):
    return {line.get_label(): line for ax in figure.axes for line in ax.lines if not line.get_label().startswith("_")}


def legend_texts(figure):
    return [text.get_text() for legend in figure.legends for text in legend.get_texts()]


MANY_LINES = {"lines": ["learner", "lmbda", "alpha"], "where": {"task": "boyan"}}


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("curves", {"levels": True}),
        ("curves", {"size": (3.25, 2.5)}),
        ("curves", {"size": 3.25, "settings": True, "columns": 2}),
        ("curves", MANY_LINES),
        (
            "sensitivity",
            {"size": 3.25, "legend": "right", "title": "A title that is much longer than a column is wide"},
        ),
        ("bars", {"size": 3.25}),
        ("bars", MANY_LINES | {"size": 3.25}),
        ("waterfall", {}),
        ("heatmap", {"y": "lmbda", "where": {"learner": "td"}, "size": 3.25}),
        ("values", {"where": {"learner": "own"}, "size": 3.25}),
        ("across", {"size": (3.25, 2.2)}),
        ("profile", {"size": 3.25}),
    ],
)
def test_nothing_overlaps_or_is_cut_off(six, kind, keys):
    with warnings.catch_warnings(action="error", category=UserWarning):
        figure = getattr(plots, kind)(six, **keys)
    assert faults(figure) == []
    size = np.atleast_1d(keys.get("size", []))
    assert figure.get_size_inches()[: len(size)] == pytest.approx(size)


def test_the_search_for_faults_finds_them():
    figure, ax = plt.subplots(figsize=(2, 2))
    ax.set_xticks(np.linspace(0, 1, 12))
    ax.set_title("A title that is much longer than this figure")
    assert {"overlaps" in fault for fault in faults(figure)} == {True, False}


def test_a_column_is_legible_and_follows_a_later_change_of_size(six):
    figure = plots.curves(six, size=3.25, where={"task": "boyan"})
    assert min(text.get_fontsize() for text in drawn_texts(figure)) >= 6.5
    figure.set_size_inches(2.4, 3)
    assert faults(figure) == []
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert b"/Type3" not in pdf.getvalue()


def test_a_size_that_cannot_hold_the_figure_is_reported(six):
    with pytest.warns(UserWarning, match="cannot hold"):
        figure = plots.curves(six, size=(3.25, 1.2), columns=1)
    assert faults(figure) == []


def test_a_method_has_one_look_in_every_figure_and_a_users_learner_its_own_colour(six):
    def looks(figure):
        return {label: (line.get_color(), line.get_marker()) for label, line in labelled_lines(figure).items()}

    everyone = looks(plots.curves(six, settings=False, where={"task": "boyan"}))
    some = looks(plots.sensitivity(six, where={"learner": ["gtd", "own"], "task": "boyan"}))
    assert some == {label: everyone[label] for label in ("GTD", OWN_LABEL)}
    assert len({color for color, _ in everyone.values()}) == len({marker for _, marker in everyone.values()}) == 6
    assert everyone[OWN_LABEL][0] in SPARE
    built_in = np.array([to_rgb(one.choice.color) for one in LEARNERS.values() if one.choice.color])
    assert np.linalg.norm(built_in - to_rgb(everyone[OWN_LABEL][0]), axis=1).min() > 0.15


def test_the_users_keys_take_effect(six):
    figure = plots.sensitivity(
        six,
        where={"task": "boyan", "learner": ["td", "etd"]},
        labels={"td": "Baseline", "boyan": "The chain"},
        colors={"td": "black", "ETD": "#123456"},
        xlabel="Step size",
        xlim=[2**-7, 2**-5],
        ylim=[1, 20],
        legend=False,
        note=False,
    )
    ax = figure.axes[0]
    assert {label: line.get_color() for label, line in labelled_lines(figure).items()} == {
        "Baseline": "black",
        "ETD": "#123456",
    }
    assert (ax.get_title(), ax.get_xlabel(), ax.get_xlim(), ax.get_ylim()) == (
        "The chain",
        "Step size",
        (-7, -5),
        (1, 20),
    )
    assert (figure.legends, ax.get_legend(), figure.get_supxlabel()) == ([], None, "")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"labels": {"tdd": "x"}}, "Did you mean TD"),
        ({"colors": {"td": "blurple"}}, "not a colour"),
        ({"legend": "belw"}, "Did you mean below"),
        ({"title": r"$\oops$", "math": True}, "as mathematics"),
    ],
)
def test_a_wrong_key_is_refused(six, keys, message):
    with pytest.raises(rlrun.InputError, match=message):
        plots.curves(six, **keys)
    assert plt.get_fignums() == []


def test_smoothing_is_a_centred_moving_average_and_is_stated(six):
    figure = plots.curves(six, where={"task": "collision", "learner": "td"}, smooth=5)
    curve = six.curves_of(six.best.setting_id[0])["mean"]
    drawn = figure.axes[0].lines[0].get_ydata()
    assert drawn[2:-2] == pytest.approx(curve.rolling(5, center=True).mean().dropna().to_numpy())
    assert drawn[0] == curve[0]
    assert "Smoothed over 5 points" in figure.get_supxlabel()


def test_rcparams_and_style_sheets_hold(six):
    own = {"font.size": 14, "font.family": "serif", "lines.linewidth": 4, "figure.figsize": (7, 5)}
    with plt.style.context(["ggplot", own]):
        figure = plots.curves(six, where={"task": "boyan"})
    ax = figure.axes[0]
    assert (ax.lines[0].get_linewidth(), ax.lines[0].get_color()) == (4, "#E24A33")
    assert (ax.get_xticklabels()[0].get_fontsize(), ax.title.get_fontfamily()) == (14, ["serif"])
    assert (to_hex(ax.get_facecolor()), ax.spines["top"].get_visible()) == ("#e5e5e5", True)
    assert figure.get_size_inches().tolist() == [7, 5]
    assert faults(figure) == []


def test_math_is_drawn_only_on_request(six):
    keys = {"where": {"task": "boyan", "learner": "td"}, "labels": {"td": r"TD $\lambda^2$"}, "settings": False}
    assert legend_texts(plots.curves(six, **keys)) == [r"TD \$\lambda^2\$"]
    assert legend_texts(plots.curves(six, math=True, **keys)) == [r"TD $\lambda^2$"]


def test_a_character_that_the_font_lacks_is_named_once(six):
    with pytest.warns(UserWarning) as caught:
        plots.curves(six, where={"task": "boyan"}, labels={"td": "学習 λ"})
    assert ["lacks 学 習, so" in str(warning.message) for warning in caught] == [True]


def test_tasks_keep_their_own_panels_whatever_panels_says(six):
    figure = plots.bars(six, panels=[])
    assert [ax.get_title() for ax in figure.axes] == ["Collision", "Boyan's chain"]
    assert [bar.get_height() for ax in figure.axes for bar in ax.patches] == six.best.auc.tolist()
    with pytest.raises(rlrun.InputError, match="2 panels, by task"):
        plots.curves(six, plt.subplots()[1], panels=[])


def test_bars_of_several_tasks_are_divided_by_the_reference_on_their_own(six):
    figure = plots.bars(six, where={"learner": "etd"}, lines=["task"], reference={"learner": "td"})
    areas = six.best.pivot(index="task", columns="learner", values="auc").loc[["collision", "boyan"]]
    assert [bar.get_height() for bar in figure.axes[0].patches] == pytest.approx((areas.etd / areas.td).tolist())
    assert figure.axes[0].get_title() == ""


def test_a_swept_circumstance_never_competes():
    results = run(learner="td", task__gamma=[0.1, 0.9], alpha=[0.125, 0.25, 0.5, 1], **TINY)
    assert results.best.alpha.nunique() == 2
    assert len(plots.bars(results, panels=[]).axes) == 2
    assert plots.sensitivity(results, x="task.gamma").axes[0].lines[0].get_ydata().tolist() == results.best.auc.tolist()
    stars = plots.heatmap(results, y="task.gamma").axes[0].lines[-1]
    assert sorted(stars.get_ydata()) == [0, 1]


def test_a_filter_keeps_the_learner_that_lacks_its_key(six):
    figure = plots.curves(six, where={"lmbda": 0, "task": "boyan"}, settings=False)
    assert len(legend_texts(figure)) == 6
    assert "GEM-ETD has no λ" in figure.get_supxlabel()


def test_a_learner_that_lacks_an_axis_is_named(six):
    keys = {"x": "lmbda", "where": {"task": "boyan"}}
    assert "Not shown: GEM-ETD has no λ" in plots.sensitivity(six, **keys).get_supxlabel().replace("\n", " ")
    with pytest.warns(UserWarning, match="GEM-ETD has no λ"):
        plots.sensitivity(six, plt.subplots()[1], **keys)


def test_titles_name_the_file_or_the_environment(tmp_path):
    text = (ROOT / "tests/release/files/task.yaml").read_text(encoding="utf-8")
    for name in ("maze.yaml", "ring.yaml"):
        (tmp_path / name).write_text(text + f"# {name}\n")
    files = run(task="file", task__path=["maze.yaml", "ring.yaml"], learner="td", **TINY)
    assert [ax.get_title() for ax in plots.curves(files).axes] == ["maze.yaml", "ring.yaml"]
    lake = run(task="gym", task__id="FrozenLake-v1", runs=1, episodes=5)
    assert plots.curves(lake).axes[0].get_title() == "FrozenLake-v1"
