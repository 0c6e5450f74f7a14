"""The command line: sweep syntax, refusals, and the files that it writes."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import rlrun
from tests.helpers import assert_same_numbers, run, shell

SMALL = ("runs=3", "steps=300")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("learner=gemtd", "Did you mean gemetd?"),
        ("alhpa=0.1", "Did you mean alpha?"),
        ("+alhpa=0.1", "Did you mean alpha?"),
        ("alpha=-1", "nearest valid value is 0"),
        ("alpha=abc", "must be a number"),
        ("alpha=2^-7", "2**-7"),
        ("learner=td lmbda=7", "nearest valid value is 1"),
        ("runs=0", "nearest valid value is 1"),
        ("alpha=[]", "empty"),
        ("-m alpha=range(1,0)", "empty"),
        ("-m learner=glob(zz*)", "matches nothing"),
        ("learner=td,etd", "Add -m"),
        ("learner=td gem_beta=0.1", "belongs to learner=cofpac or gemetd"),
        ("-m learner=td,etd gem_beta=0.1", "belongs to learner=cofpac or gemetd"),
        ("--alpha 0.1", "alpha=VALUE"),
        ("metrics=[rmse]", "Did you mean rmsve?"),
        ("task.features=tabulr", "Did you mean tabular?"),
        ("experiment=colision_study", "Did you mean collision_study?"),
        ("hydra/launcher=jobli", "Did you mean joblib?"),
        ("report nowhere", "not a results folder"),
        ("alpha=2**-200..2**0 gem_alpha=2**-200..2**0 gem_beta=2**-200..2**0", "The limit is 1,000,000"),
        ("steps=1000000000", "50,000,000"),
        ("task=cliff learner=lstd", "gemetd, gemrc, gtd"),
        ("task=collision target=sarsa", "n_step, one_step"),
        ("task=cliff exploration=policy learner=td", "epsilon_greedy"),
        ("task=cliff target=sarsa agent.replay=1", "expected_sarsa"),
        ("task=cliff target=double_q learner=gtd", "learner=td"),
        ("task=cliff lmbda=0.9 agent.replay=1", "lmbda=0"),
        ("learner=etd target=n_step", "target=one_step"),
        ("learner=td lmbda=0.5 target=n_step", "lmbda=0"),
        ("task=rooms learner=gemetd_compat", "one target policy"),
        ("task=cliff exploration.final_epsilon=0", "decay_steps"),
    ],
)
def test_a_wrong_command_gets_one_line_and_writes_nothing(cli, words, advice):
    message = cli(*words.split(), status=2)
    assert advice in message
    assert message.count("\n") == 1
    assert not list(Path().iterdir())


def test_the_main_job_writes_its_folder():
    done = shell("learner=gemetd", "task=collision", *SMALL)
    assert (done.returncode, done.stderr.count("Warning")) == (0, 0)
    (folder,) = Path("outputs").iterdir()
    assert str(folder) in done.stdout
    setting = ["setting_id", "task", "learner", "exploration", "target", "alpha", "gem_alpha", "gem_beta", "metric"]
    scores = ["auc", "auc_se", "final", "final_se", "runs", "diverged"]
    intervals = ["auc_lo", "auc_hi", "final_lo", "final_hi", "fresh_lo", "fresh_hi"]
    for name, columns in {
        "summary": scores,
        "curves": ["step", "episode", "mean", "se", "lo", "hi"],
        "runs": ["run", "auc", "final", "diverged"],
        "best": [*scores, "fresh", "fresh_se", "win_share", "on_edge", "fresh_runs", *intervals, "better"],
    }.items():
        assert list(pd.read_csv(folder / f"{name}.csv")) == setting + columns
    written = pd.read_csv(folder / "summary.csv", converters={"auc": float})
    assert written.auc.tolist() == rlrun.load(folder).summary.auc.tolist()
    assert json.loads((folder / "manifest.json").read_bytes())["format_version"] == 3
    names = {"curves_rmsve"}
    assert {path.name for path in folder.glob("plots/[!.]*")} == {f"{n}.{end}" for n in names for end in ("png", "pdf")}


def test_help_teaches_the_first_commands(cli, capsys):
    with pytest.raises(SystemExit):
        cli("--help")
    text = capsys.readouterr().out
    assert all(line in text for line in ("rlrun learner=gemetd task=collision", "rlrun -m ", "rlrun experiment="))


def test_a_multirun_equals_the_same_grid_as_lists(cli):
    cli("learner=td", "-m", "alpha=range(0.01,0.04,0.01)", "lmbda=0,1", *SMALL, "plots=false", "out=swept")
    assert_same_numbers(
        rlrun.load("swept"), rlrun.run(*SMALL, learner="td", alpha=[0.03, 0.02, 0.01], lmbda=[0.0, 1.0])
    )


def test_a_parameter_goes_to_the_learners_that_have_it(capsys):
    summary = run(*SMALL, "learner=td,gemetd", "learner.gem_beta=0,0.1", metrics=["rmsve"]).summary
    assert summary.learner.tolist() == ["td", "gemetd", "gemetd"]
    assert summary.gem_beta.isna().tolist() == [True, False, False]
    assert capsys.readouterr().err == "gem_beta goes to gemetd only, not to td.\n"


def test_other_swept_keys_become_columns():
    summary = run(
        "exploration.epsilon=0.1,0.2", "target.n=1,2", task="cliff", target="sarsa", episodes=3, runs=2
    ).summary
    assert len(summary.groupby(["exploration.epsilon", "target.n"])) == summary.setting_id.nunique() == 4


def test_a_dry_run_counts_and_writes_nothing(cli):
    text = cli("--dry-run", "-m", "learner=td,gtd", "alpha=2**-18..2**0", "eta=1,2")
    assert "2 jobs, 57 settings, 2,850 runs" in text
    assert not list(Path().iterdir())


def test_run_writes_nothing_without_out():
    assert len(run(*SMALL).summary) == 2
    assert not list(Path().iterdir())


def test_past_1000_settings_only_the_best_curves_are_listed():
    keys = {"learner": "gtd", "alpha": "2**-40..2**-1", "eta": "2**-25..2**0", "runs": 2, "steps": 20}
    results = run(**keys)
    assert set(results.curves.setting_id) == set(results.runs.setting_id) == set(results.best.setting_id)
    assert any("curves=all" in notice for notice in results.notices)
    assert len(results.runs_of(results.summary.setting_id[0])) == 2
    assert run(curves="all", **keys).curves.setting_id.nunique() == 1040


def test_without_plots_matplotlib_is_not_imported():
    words = ["learner=td", "runs=2", "steps=200", "plots=false", "out=a"]
    program = f"import sys, rlrun; rlrun.run(*{words}); print('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
    assert Path("a/summary.csv").is_file()
    assert "<img" not in Path("a/report.html").read_text(encoding="utf-8")


def test_no_stale_plot_stays_and_report_draws_again(cli):
    words = ["learner=td", "runs=2", "steps=200", "out=a"]
    cli(*words, "alpha=0.01")
    Path("a/plots/mine.png").write_bytes(b"")
    assert "the figures" not in cli(*words, "alpha=0.02", "plots=false")
    assert [path.name for path in Path("a/plots").glob("*.p??")] == ["mine.png"]
    Path("a/plots/.drawn.json").write_text("")
    cli("report", "a")
    assert "<img" in Path("a/report.html").read_text(encoding="utf-8")
