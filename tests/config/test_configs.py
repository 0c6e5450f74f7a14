"""Hydra's habits: interpolation, experiment files, primary configs, random search and completion."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import hydra
import numpy as np
import pytest
import yaml
from omegaconf import OmegaConf

import rlrun
from rlrun.config.files import Catalog
from rlrun.config.request import read_request
from rlrun.sweep.plan import make_plan
from tests.helpers import assert_same_numbers, run

SMALL = ("runs=2", "steps=100")
TASK = "_target_: rlrun.tasks.collision.collision\n"
GEM = "update: rlrun.learners.gem.gemetd\nalpha: 0.01\ngem_beta: 0.1\n"
GLOBAL = "# @package _global_\n"


def write(**files):
    """In a keyword, two underscores stand for a slash."""
    for name, text in files.items():
        path = Path("mine", f"{name.replace('__', '/')}.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def plan_of(line, **options):
    catalog = Catalog(["mine"] if Path("mine").is_dir() else [])
    return make_plan(read_request(catalog, line.split(), **options))


def settings(line, *keys, **options):
    """The sorted values of some keys, in each setting of a command."""
    rows = []
    for job in plan_of(line, **options).jobs:
        for setting in job.settings.tolist():
            values = job.config | dict(zip(job.parameters, setting, strict=True))
            rows.append(tuple((values | {"runs": job.runs})[key] for key in keys))
    return sorted(rows)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("alpha=0.1,0.2 gem_alpha=${alpha}", [(0.1, 0.1), (0.2, 0.2)]),
        ("gem_alpha=2**-2..2**-1 alpha=${learner.gem_alpha}", [(0.25, 0.25), (0.5, 0.5)]),
        ("alpha=0.1,0.2 gem_alpha=${mul:${alpha},3}", [(0.1, 0.3), (0.2, 0.6)]),
        ("alpha=0.5 gem_alpha=${div:${alpha},2**2},${alpha},1", [(0.5, 0.125), (0.5, 0.5), (0.5, 1)]),
        ("alpha=1,2 +ratio=2,8 gem_alpha=${div:${alpha},${ratio}}", [(1, 0.125), (1, 0.5), (2, 0.25), (2, 1)]),
        ("alpha=${gem_beta} gem_alpha=${sub:1,${alpha}}", [(0.1, 0.9)]),
        ("steps=100 alpha=${div:1,${steps}} gem_alpha=${oc.select:alpha,7}", [(0.01, 0.01)]),
        ("learner=tied alpha=0.001", [(0.001, 0.001)]),
        ("learner=relative alpha=0.5,1", [(0.5, 0.25), (1, 0.5)]),
        ("learner=tied alpha=0.001 gem_alpha=0.5", [(0.001, 0.5)]),
        ("task=tying alpha=0.1,0.2", [(0.1, 0.1), (0.2, 0.2)]),
        ("experiment=tying alpha=0.1,0.2", [(0.1, 0.1), (0.2, 0.2)]),
    ],
)
def test_a_tie_follows_each_value_within_one_job(line, expected):
    write(
        learner__tied=GEM + "gem_alpha: ${learner.alpha}",
        learner__relative=GEM + "gem_alpha: ${div:${.alpha},2}",
        task__tying=TASK + "protocol: {learner=gemetd: {alpha: 0.5, gem_alpha: '${.alpha}'}}",
        experiment__tying="shared: {alpha: 0.5, gem_alpha: '${experiment.shared.alpha}'}",
    )
    assert settings(line, "alpha", "gem_alpha") == expected
    assert len(plan_of(line).jobs) == 1


def test_a_tie_gives_the_numbers_and_ids_of_the_values_typed_out():
    assert_same_numbers(
        run(*SMALL, alpha=0.001, gem_alpha="${mul:${alpha},3}"), run(*SMALL, alpha=1e-3, gem_alpha=3e-3)
    )


def test_keys_follow_each_other_across_groups():
    line = "task=cliff alpha=0.1,0.2 lmbda=0,0.5 exploration.epsilon=${alpha}"
    assert settings(line, "alpha", "exploration.epsilon") == [(0.1, 0.1)] * 2 + [(0.2, 0.2)] * 2
    assert len(plan_of(line).jobs) == 2
    assert settings("task=random_mdp seed=3,4 task.seed=${seed}", "seed", "task.seed") == [(3, 3), (4, 4)]
    line = "task=deep_sea task.size=4,8 episodes=${pow:2,${task.size}} alpha=${div:1,${task.size}}"
    assert settings(line, "task.size", "episodes", "alpha") == [(4, 16, 0.25), (8, 256, 0.125)]


def test_a_study_can_reuse_its_own_parts_and_a_label_follows():
    write(
        experiment__own="title: On ${.shared.learner}\nshared: {learner: named}\n"
        "sweeps: [{alpha: [0.1, 0.2], lmbda: 0}, {alpha: '${experiment.sweeps[0].alpha}', lmbda: 1}]",
        learner__named="update: rlrun.learners.td.td\nlabel: TD(${.lmbda})\nalpha: 0.1\nlmbda: 0",
    )
    assert settings("experiment=own", "lmbda", "alpha") == [(0, 0.1), (0, 0.2), (1, 0.1), (1, 0.2)]
    assert plan_of("experiment=own").request.study.title == "On named"
    for line, label in {"learner=named lmbda=0.5": "TD(0.5)", "learner=named lmbda=0,1": "TD(lmbda)"}.items():
        assert plan_of(line).jobs[0].choices["learner"].label == label
    assert plan_of("experiment=own").jobs[0].choices["learner"].label == "named"


@pytest.mark.parametrize(
    ("line", "multirun", "folder"),
    [
        ("learner=td lmbda=0.5 out=o/${task}_${learner}_${lmbda}_${runs}", False, "o/collision_td_0.5_50"),
        ("+tag=x alpha=0.1,0.2 out=${tag}/${hydra:runtime.choices.learner}", True, "x/gemetd"),
        ("hydra.run.dir=a hydra.sweep.dir=b", False, "a"),
        ("hydra.run.dir=a hydra.sweep.dir=b", True, "b"),
        ("hydra.run.dir=007", True, "007"),
        (
            "seed=1 alpha=1 hydra.job.name=j hydra.run.dir=${hydra.job.name}/${hydra.job.override_dirname}",
            False,
            "j/alpha=1,seed=1",
        ),
        ("out=${oc.env:PLACE}/${now:%%}", False, "here/%"),
    ],
)
def test_the_folder_can_be_named_as_in_hydra(monkeypatch, line, multirun, folder):
    monkeypatch.setenv("PLACE", "here")
    assert plan_of(line, multirun=multirun).output.out == folder


EXPERIMENT = f"""{GLOBAL}
defaults:
  - override /learner: gtd
  - override /task: baird
learner:
  eta: ${{mul:${{.alpha}},10}}
runs: 3
hydra:
  run:
    dir: results/${{learner}}
"""


def test_an_experiment_file_lies_between_the_protocol_and_the_command(cli):
    write(experiment__mine=EXPERIMENT, experiment__more=GLOBAL + "defaults: [mine, {override /learner: gtd2}]\nruns: 4")
    keys = ("task", "learner", "alpha", "runs", "steps")
    assert settings("+experiment=mine", *keys, "eta") == [("baird", "gtd", 2**-8, 3, 5000, 10 * 2**-8)]
    assert settings("experiment=more alpha=0.5", *keys, "eta") == [("baird", "gtd2", 0.5, 4, 5000, 5)]
    assert settings("experiment=mine learner=td runs=7", *keys) == [("baird", "td", 0.01, 7, 5000)]
    assert "eta has no effect" in cli("-cd", "mine", "--dry-run", "experiment=mine", "learner=td")
    results = rlrun.run(experiment="mine", config_dir="mine", steps=50, out=None)
    assert_same_numbers(results, rlrun.run(task="baird", learner="gtd", eta=10 * 2**-8, runs=3, steps=50))
    assert plan_of("experiment=mine").output.out == "results/gtd"


def test_sections_of_a_protocol_nest_and_follow_the_tasks_keys():
    nested = "task.gamma=0.5: {alpha: 2, learner=td: {alpha: 3}}, learner=td: {alpha: 4}"
    write(task__x=TASK + f"protocol: {{alpha: 1, {nested}}}")
    found = settings("task=x task.gamma=0.5,0.9 learner=td,etd", "task.gamma", "learner", "alpha", multirun=True)
    assert found == [(0.5, "etd", 2), (0.5, "td", 3), (0.9, "etd", 1), (0.9, "td", 4)]


def test_a_learners_protocol_beats_all_but_the_sections_that_name_the_learner():
    write(
        learner__own="defaults: [td, _self_]\nprotocol: {runs: 2, seed: 2, network=mlp: {prediction: {alpha: 2}}}",
        task__x=TASK + "protocol: {alpha: 1, target=one_step: {runs: 1}, learner=own: {seed: 3}}",
        task__y=TASK + "protocol: {network=mlp: {learner=own: {alpha: 3}}}",
    )
    assert settings("task=x learner=own", "alpha", "runs", "seed") == [(1, 2, 3)]
    assert settings("task=x,y learner=own network=mlp", "task", "alpha", multirun=True) == [("x", 2), ("y", 3)]


@pytest.mark.parametrize(
    ("protocol", "message"), [("{run: 2}", "no key run here"), ("{prediction: {network: mlp}}", "cannot choose")]
)
def test_a_learners_protocol_is_checked(protocol, message):
    write(learner__own=f"defaults: [td, _self_]\nprotocol: {protocol}")
    with pytest.raises(rlrun.InputError, match=message):
        plan_of("learner=own")


def test_of_two_sections_for_a_tasks_keys_the_later_one_wins():
    sections = "task.gamma=0.5: {alpha: 1}, task.features=tabular: {alpha: 2}, task.gamma=0.9: {alpha: 3}"
    write(task__x=TASK + f"protocol: {{{sections}}}")
    found = settings("task=x learner=td task.features=tabular task.gamma=0.5,0.9", "task.gamma", "alpha")
    assert found == [(0.5, 2), (0.9, 3)]


def test_a_tasks_key_can_follow_a_parameter_that_only_a_section_has():
    write(learner__own="defaults: [td, _self_]\naction_values: {discount: 0.75}")
    assert settings("task=cliff learner=own task.gamma=${discount}", "task.gamma") == [(0.75,)]


@pytest.mark.parametrize(("other_lmbda", "tied"), [("'${alpha}'", ["lmbda"]), ("[0, 0.5]", [])])
def test_a_key_is_tied_only_if_all_the_sweeps_of_its_job_tie_it(other_lmbda, tied):
    sweeps = f"[{{alpha: 0.1, lmbda: '${{alpha}}'}}, {{alpha: 0.2, lmbda: {other_lmbda}}}]"
    write(experiment__mine=f"shared: {{learner: td}}\nsweeps: {sweeps}")
    (job,) = plan_of("experiment=mine").jobs
    assert job.tied == tied


def test_a_length_in_steps_unsets_a_functions_default_in_episodes():
    write(exploration__own="_target_: own.py:own")
    signature = "def own(q, decay_steps: int | None = None, decay_episodes: int | None = 10):"
    code = f"from rlrun.exploration import greedy_policy\n{signature}\n    return greedy_policy(q)\n"
    Path("mine/exploration/own.py").write_text(code)
    keys = ("exploration.decay_steps", "exploration.decay_episodes")
    assert settings("task=cliff exploration=own exploration.decay_steps=4", *keys) == [(4, None)]


def test_a_learners_own_file_beats_the_sections_that_it_inherits():
    write(
        learner__slow="defaults: [gemetd, _self_]\ngem_alpha: 0.001",
        learner__other="defaults: [gemetd, _self_]\nupdate: rlrun.learners.gem.gemetd_compat",
    )
    assert settings("task=cliff learner=slow", "gem_alpha", "gem_beta", "cap") == [(0.001, 0, 1)]
    assert settings("task=collision learner=other", "gem_beta") == [(0.1,)]
    with pytest.raises(rlrun.InputError, match="learner=other is for prediction, but"):
        plan_of("task=cliff learner=other")


def test_an_experiment_file_can_sweep_and_launch():
    write(
        experiment__wide=GLOBAL + "defaults: [{override /hydra/launcher: joblib}]\nhydra:\n  mode: MULTIRUN\n"
        "  launcher: {n_jobs: 2}\n  sweeper: {params: {learner: 'td,etd', alpha: 'range(0.1,0.3,0.1)'}}"
    )
    found = settings("experiment=wide lmbda=0,1 alpha=0.5", "learner", "lmbda", "alpha", multirun=False)
    assert found == [("etd", 0, 0.5), ("etd", 1, 0.5), ("td", 0, 0.5), ("td", 1, 0.5)]
    plan = plan_of("experiment=wide")
    assert (plan.size.settings, plan.request.launcher) == (4, ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"])


def test_a_primary_config_is_the_weakest_file():
    write(
        config="runs: 4\nlearner: etd\nalpha: 0.25",
        base="defaults: [{task: boyan}, {learner: td}, {experiment: null}, _self_]\nruns: 6",
        derived="defaults: [base, {override learner: gtd}, _self_]\nsteps: 9",
        chooser="defaults: [_self_, {task: boyan}, {learner: td}, {experiment: mine}]\nruns: 6",
        experiment__mine=EXPERIMENT,
        experiment__study="shared: {runs: 8}",
    )
    keys = ("task", "learner", "runs")
    assert settings("", *keys, "alpha") == [("collision", "etd", 4, 0.25)]
    assert settings("experiment=mine", *keys, "alpha") == [("baird", "gtd", 3, 0.25)]
    assert settings("experiment=study", *keys) == [("collision", "etd", 8)]
    assert settings("", *keys, config_name="base.yaml") == [("boyan", "td", 6)]
    assert settings("runs=2", *keys, "steps", config_name="derived") == [("boyan", "gtd", 2, 9)]
    assert settings("", *keys, config_name="chooser") == [("baird", "gtd", 3)]
    assert settings("experiment=study", *keys, config_name="chooser") == [("boyan", "td", 8)]
    assert settings("", *keys, config_name=None) == [("collision", "gemetd", 50)]


def test_cfg_shows_ties_and_resolve_their_values(cli):
    words = ("--cfg", "job", "alpha=[0.2,0.1]", "gem_alpha=${mul:${alpha},2}", "out=${task}")
    shown, resolved = (yaml.safe_load(cli(*words, *more)) for more in ([], ["--resolve"]))
    assert (shown["gem_alpha"], shown["out"]) == ("${mul:${alpha},2}", "${task}")
    assert (resolved["alpha"], resolved["gem_alpha"], resolved["out"]) == ([0.2, 0.1], [0.4, 0.2], "collision")


SEARCH = "learner=td alpha=tag(log,interval(2**-10,1)) lmbda=interval(0.5,1)"


def test_a_random_search_is_joint_seeded_and_extends_itself():
    drawn = settings(f"{SEARCH} samples=2000", "alpha", "lmbda")
    alpha, lmbda = np.array(drawn).T
    shares = np.array([np.log2(alpha) / -10, 2 * lmbda - 1])
    assert len(set(alpha)) == len(set(lmbda)) == len(drawn) == 2000
    # Kolmogorov and Smirnov's bound at the level 0.001, and four standard errors of a correlation.
    assert np.abs(np.sort(shares) - np.linspace(0, 1, 2000)).max() < 1.95 / 2000**0.5
    assert abs(np.corrcoef(shares)[0, 1]) < 4 / 2000**0.5
    assert set(settings(f"{SEARCH} samples=5", "alpha", "lmbda")) < set(drawn)
    assert not set(settings(f"{SEARCH} samples=5 seed=1", "alpha", "lmbda")) & set(drawn)
    assert len(plan_of(f"{SEARCH} samples=5").jobs) == 1


def test_samples_are_shared_by_learners_tasks_and_jobs():
    line = "learner=td,gtd alpha=interval(0,1) samples=6"
    alone = settings(line, "alpha")
    assert alone[::2] == alone[1::2]
    wider = settings(
        f"{line} task=deep_sea task.size=interval(2,4) exploration.epsilon=interval(0,1)", "alpha", "task.size"
    )
    assert [row[:1] for row in wider] == alone
    assert {size for _, size in settings("task=deep_sea task.size=interval(2,4) samples=40", "alpha", "task.size")} == {
        2,
        3,
        4,
    }


def test_more_samples_resume(capsys):
    keys = {"learner": "td", "alpha": "interval(0,0.1)", "runs": 2, "steps": 50}
    run(samples=2, out="search", **keys)
    wider = run(samples=5, out="search", **keys)
    assert "4 of 10 runs" in capsys.readouterr().err
    assert_same_numbers(wider, run(samples=5, **keys))


@pytest.mark.parametrize(
    ("files", "line", "advice"),
    [
        ({}, "gem_alpha=${alhpa}", "Did you mean alpha?"),
        ({}, "alpha=${gem_alpha} gem_alpha=${alpha}", "alpha follows gem_alpha follows alpha"),
        ({}, "alpha=${mull:1,2}", "Did you mean mul?"),
        ({}, "alpha=${div:1,0}", "no value for 1 and 0"),
        ({}, "learner=td lmbda=${mul:${alpha},64}", "from 0 to 1, not 2"),
        ({}, "alpha=[0.1,0.2] out=${alpha}", "several values"),
        ({}, "out=a hydra.run.dir=b", "Give one"),
        ({}, "-m alpha=interval(0,1)", "samples=50"),
        ({}, "alpha=interval(0,1) samples=3", "Add -m"),
        ({}, "samples=3", "no key has an interval"),
        ({}, "-m alpha=tag(log,interval(0,1)) samples=3", "above 0"),
        ({}, "-m alpha=tag(lg,interval(1,2)) samples=3", "Did you mean log?"),
        ({}, "-m learner=td lmbda=interval(0,2) samples=1", "from 0 to 1"),
        ({}, "--resolve", "--cfg job"),
        ({"paper": "runs: 2"}, "-cn papre", "Did you mean paper?"),
        ({"config": "rnus: 2"}, "", "config.yaml: There is no key rnus. Did you mean runs?"),
        ({"config": "task: {featrues: tabular}"}, "", "Did you mean task.features?"),
        ({"config": "alpha: 1\nlearner: {alpha: 2}"}, "", "alpha is given twice"),
        ({"config": "runs: 1\nruns: 2"}, "", "duplicate key runs"),
        ({"config": "hydra: {run: {dri: x}}"}, "", "Did you mean hydra.run.dir?"),
        ({"config": "hdyra: {run: {dir: x}}"}, "", "Did you mean hydra.run?"),
        ({"config": "defualts: [{learner: td}]"}, "", "Did you mean defaults?"),
        ({"hydra__launcher__x": "defaults: [joblib]\nn_jbos: 2"}, "hydra/launcher=x", "Did you mean n_jobs?"),
        ({"experiment__x": GLOBAL + "defaults: [{override /learner: gdt}]"}, "experiment=x", "Did you mean gtd?"),
        ({"experiment__x": GLOBAL + "learner: td\ngem_beta: 1"}, "experiment=x", "belongs to learner=cofpac or gemetd"),
        ({"experiment__x": "runs: 2"}, "experiment=x", "@package _global_"),
        ({"experiment__x": "sweeps: [{alhpa: 1}]"}, "experiment=x", "x.yaml: There is no key alhpa"),
        ({"experiment__x": "sweeps: [{select: final}]"}, "experiment=x", "Move it"),
        ({"learner__x": GEM + "gem_alpha: 1\nlable: Mine"}, "learner=x", "Did you mean label?"),
        ({"learner__x": GLOBAL + "learner: {update: a.b}\nruns: 2"}, "learner=x", "runs lies outside"),
        ({"task__x": TASK + "protocol: {alhpa: 0.9}"}, "task=x", "Did you mean alpha?"),
        ({"task__x": TASK + "protocol: {learner=td: {epsiodes: 7}}"}, "task=x", "Did you mean episodes?"),
        ({"task__x": TASK + "protocol: {learner=td: {gem_beta: 1}}"}, "task=x", "no key gem_beta here"),
        ({"task__x": TASK + "protocol: {learner=tdd: {alpha: 1}}"}, "task=x", "Did you mean td?"),
        ({"task__x": TASK + "protocol: {lerner=td: {alpha: 1}}"}, "task=x", "Did you mean learner?"),
        ({"task__x": TASK + "protocol: {predicton: {alpha: 1}}"}, "task=x", "Did you mean prediction?"),
        ({"task__x": TASK + "protocol: {continuous_actor: {alpha: 1}}"}, "task=x", "can never apply"),
        ({"task__x": TASK + "protocol: {prediction: {agent.replay: 1}}"}, "task=x", "no key agent.replay"),
        ({"task__x": TASK + "protocol: {task.gama=1: {alpha: 1}}"}, "task=x", "Did you mean task.gamma?"),
        ({"learner__x": GEM + "action_values: {alpha: 1}"}, "learner=x", "not one of its modes"),
        ({"task__x": TASK + "protocol: {learner: td}"}, "task=x", "prediction: {learner"),
        ({"task__x": TASK + "protocol: {select: final}"}, "task=x", "whole command"),
    ],
)
def test_a_mistake_in_any_config_is_named(cli, files, line, advice):
    write(other="", **files)
    assert advice in cli("-cd", "mine", "--dry-run", *line.split(), status=2)


def test_run_works_inside_a_hydra_program(monkeypatch):
    write(
        config="speed: 2\nrl: {alpha: [0.01, 0.02], runs: 2, steps: 50}",
        experiment__mine=GLOBAL + "defaults: [{override /learner: heir}]\nlmbda: ${mul:${alpha},2}",
        learner__heir="defaults: [td, _self_]",
    )
    monkeypatch.setattr(sys, "argv", ["app", "hydra/job_logging=none", "hydra/hydra_logging=none"])
    # Python 3.14 checks each flag's help, and one of Hydra 1.3's fails. A program with @hydra.main must turn that off.
    monkeypatch.setattr(argparse.ArgumentParser, "_check_help", lambda parser, action: None, raising=False)
    found = []

    @hydra.main(config_path=str(Path("mine").resolve()), config_name="config", version_base="1.2")
    def app(config):
        found.append(run(config_dir="mine", experiment="mine", **config.rl).best)
        found.append((hydra.compose("config").speed, str(hydra.version.getbase()), OmegaConf.has_resolver("mul")))

    app()
    assert found[0].lmbda.item() == 2 * found[0].alpha.item()
    assert found[1] == (2, "1.2", False)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("lea", ["learner="]),
        ("learner=gt", ["learner=gtd", "learner=gtd2", "learner=gtd2_rho"]),
        ("-cd mine -m learner=td,ow", ["learner=td,own"]),
        ("-cd mine learner=own gem_", ["gem_beta="]),
        ("+experiment=coll", ["+experiment=collision_study"]),
        ("task=deep_sea task.si", ["task.size="]),
        ("select=f", ["select=final"]),
        ("--dry", ["--dry-run"]),
        ("report ", []),
    ],
)
def test_completion(cli, monkeypatch, line, expected):
    write(learner__own=GEM)
    monkeypatch.setenv("COMP_LINE", f"rlrun {line}")
    assert cli("-sc", "query=bash").split() == expected


def test_completing_a_choice_loads_no_large_library():
    script = "import sys; from rlrun.cli.main import command; command(['-sc', 'query=zsh']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"COMP_LINE": "rlrun task=cl"})
    assert {b"task=cliff", b"numpy", b"hydra"} & set(printed.split()) == {b"task=cliff"}


def test_a_learners_own_samples_is_not_the_size_of_a_search():
    write(learner__own="defaults: [td, _self_]\nsamples: 4\n")
    assert settings("learner=own", "samples") == [(4,)]
    with pytest.raises(rlrun.InputError, match="Say how many settings to draw"):
        plan_of("learner=own alpha=interval(0.1,0.2)")


def test_a_config_that_narrows_a_study_cannot_have_a_key_that_its_learner_lacks():
    write(config="experiment: collision_study\nlearner: td\ngem_alpha: 0.1\n")
    with pytest.raises(rlrun.InputError, match="learner=td has no gem_alpha"):
        plan_of("")
