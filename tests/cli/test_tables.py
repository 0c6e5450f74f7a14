"""What a command prints: the scores to report, in 100 columns. The fixture `cli` checks the width of every line."""

import re
from html import unescape
from pathlib import Path

import pytest

import rlrun
from rlrun.cli.layout import WIDTH
from rlrun.results.rounding import plus_minus
from rlrun.results.winners import estimates_in

SMALL = ("runs=4", "steps=300", "plots=false", "threads=1", "out=out")
NETWORK = ("task=cartpole", "network=mlp", "network.hidden=[4]", "runs=2", "steps=300", "plots=false", "out=out")


def cells(text, first):
    """The cells of the first line that begins with these words."""
    line = next(line.strip() for line in text.splitlines() if line.strip().startswith(f"{first}  "))
    return re.split(r"  +", line)


def report():
    return unescape(Path("out/report.html").read_text(encoding="utf-8"))


def test_one_setting_gets_a_short_table_with_no_word_of_fresh_runs(cli):
    text = cli("learner=gemetd", "task=collision", *SMALL, as_printed=True)
    best = rlrun.load("out").best
    scores = [plus_minus(estimates_in(best, score)[0]) for score in ("auc", "final")]
    lines = text.splitlines()
    assert lines[0] == "Collision: RMSVE (lower is better)"
    assert cells(text, "learner") == ["learner", "auc", "final", "runs", "setting"]
    assert cells(text, "gemetd") == ["gemetd", *scores, "4", "alpha=2**-5 gem_alpha=2**-8 gem_beta=0.1"]
    assert "fresh" not in text
    assert Path(lines[-1].strip()) == Path("out/report.html")
    assert len(lines) < 10


@pytest.mark.parametrize("select", ["auc", "final"])
def test_a_sweep_shows_the_fresh_scores_best_first_as_the_report_and_latex_do(cli, select):
    text = cli("-m", "learner=td,etd", "alpha=0.001,0.002", f"select={select}", *SMALL, as_printed=True)
    results = rlrun.load("out")
    best = results.best.sort_values("fresh")
    assert cells(text, "learner")[1] == f"fresh {select}"
    assert re.findall(r"^  (e?td)  ", text, re.MULTILINE) == best.learner.tolist() == ["etd", "td"]
    assert f"Report fresh {select}." in text
    for learner, fresh, own in zip(best.learner, estimates_in(best, "fresh"), estimates_in(best, select), strict=True):
        assert cells(text, learner)[1] == plus_minus(fresh) != plus_minus(own)
        assert f'<td>{learner.upper()}</td><td class="main">{plus_minus(fresh)}</td>' in report()
        assert plus_minus(fresh).replace("±", r"$\pm$") in results.latex()


def test_a_winner_with_no_fresh_runs_is_not_called_fresh(cli):
    text = cli("learner=td", "alpha=[0.001,0.002]", "fresh_runs=0", *SMALL, as_printed=True)
    assert cells(text, "learner")[1] == "auc"
    assert "looks better than it is" in text


def test_divergence_is_a_word_in_every_table(cli):
    text = cli("-m", "learner=td,etd", "task=baird", "alpha=2", *SMALL, as_printed=True)
    assert cells(text, "td")[1:4] == ["diverged", "diverged", "4 (4 diverged)"]
    comparisons = report().partition("Comparisons")[2].partition("All settings")[0]
    assert "<td>TD and ETD diverged</td>" in comparisons
    assert not re.search(r"\b(inf|nan)\b", text + report())


def test_the_report_names_the_method_that_diverged(cli):
    cli("learner=td", "alpha=0.01", *SMALL)
    cli("learner=etd", "alpha=8", *SMALL)
    assert "<td>TD</td><td>ETD</td><td>ETD diverged</td>" in report()
    assert re.search(r"TD does best: .* lower is better. ETD diverged in some run.</p>", report())


def test_a_network_shows_only_the_keys_that_were_given_or_that_differ(cli):
    text = cli(*NETWORK, "alpha=[0.001,0.002]", "adam_beta1=0.8", as_printed=True)
    assert re.fullmatch(r"alpha=0.00[12] adam_beta1=0.8", cells(text, "td")[-1])
    assert text.startswith("CartPole with a network: Return")
    assert "adam_beta2" not in report()
    assert "adam_beta2" in rlrun.load("out").summary


def test_each_value_of_a_tasks_key_has_its_rows_and_a_lone_method_has_no_table_across_them(cli):
    words = ["task=baird_gem", "task.pi_solid=[0.1,0.3]", *SMALL]
    text = cli(*words, "learner=td", as_printed=True)
    assert re.findall(r"^  with (.*)\n    td  ", text, re.MULTILINE) == ["task.pi_solid=0.1", "task.pi_solid=0.3"]
    assert "Across tasks" not in text + report()
    text = cli(*words, "learner=[td,etd]")
    for shown in (text, report()):
        assert "Across tasks" in shown
        assert "Each value of task.pi_solid counts as a task" in shown


def test_rows_beyond_the_limit_are_counted(cli, monkeypatch):
    monkeypatch.setattr("rlrun.cli.display.MAX_ROWS", 3)
    words = ["learner=[td,etd]", "task=[collision,boyan]", *SMALL]
    assert "and 1 more job" in cli(*words, "--dry-run")
    text = cli(*words, as_printed=True).partition("Across tasks")[0]
    assert len(re.findall(r"^  e?td  ", text, re.MULTILINE)) == 3
    assert "the first 3 of 4 rows" in text


def test_a_long_path_stays_whole(cli):
    folder = Path("my results " * 6 + "a", "b" * 60)
    cli("learner=td", *SMALL[:-1], f"out={folder}")
    text = cli("learner=td", *SMALL[:-1], f"out={folder}", as_printed=True)
    assert text.count(str(folder)) == 2  # where it resumes, and at the end


def test_the_help_fits_however_wide_the_terminal_is(cli, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        cli("--help")
    assert max(map(len, capsys.readouterr().out.splitlines())) <= WIDTH
