"""The commands that start from keys: running a sweep, and `analyze`."""

import itertools
import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields, replace

import yaml

from rlrun.api import run_plan
from rlrun.cli.analyze import describe
from rlrun.cli.display import plan_text, results_text
from rlrun.cli.layout import show, tell
from rlrun.cli.quoting import command_line
from rlrun.cli.rates import describe_rates
from rlrun.config.files import Catalog
from rlrun.config.layers import Layer, Source, merge
from rlrun.config.options import Options
from rlrun.config.request import Request, read_request
from rlrun.config.resolve import Resolver
from rlrun.errors import InputError
from rlrun.grid import Grid
from rlrun.job import Job
from rlrun.modes import Mode
from rlrun.problems.build import Builder
from rlrun.provenance.variables import variables_set
from rlrun.results.folder import new_folder
from rlrun.results.store import Store
from rlrun.sweep.chunks import missing_work
from rlrun.sweep.estimate import estimate_text
from rlrun.sweep.launchers.launcher import Launcher, launcher_of
from rlrun.sweep.plan import Plan, make_plan
from rlrun.sweep.resume import Resumption
from rlrun.tasks.task import ControlTask, Task, TaskOptions, is_continuing, is_differential
from rlrun.values import Annotation, NonNegative, Probability, Values, checked, swept_values


def run(overrides: Sequence[str], flags: Namespace, text: str) -> None:
    """`rlrun key=value ...`. `text` is the whole command as it was typed."""
    catalog = Catalog(flags.config_dir)
    request = read_request(catalog, overrides, config_name=flags.config_name, multirun=flags.multirun)
    with variables_set(request.variables):
        plan = make_plan(request)
        launcher = launcher_of(plan)
        if flags.cfg:
            _print_configs(plan, flags.resolve)
        elif flags.dry_run:
            _print_dry_run(plan, has_launcher=bool(launcher))
        else:
            _run(plan, launcher, text)


def _run(plan: Plan, launcher: Launcher | None, text: str) -> None:
    folder = plan.output.folder or new_folder(_folder_name(plan))
    said = []

    def say_and_remember(line: str) -> None:
        said.append(line)
        tell(line)

    try:
        results = run_plan(plan, launcher, folder, text, say_and_remember)
    except (KeyboardInterrupt, OSError) as error:
        out = command_line([f"out={folder.as_posix()}"])  # Git Bash on Windows would drop backslashes
        error.add_note(f"Finished work is kept. To go on, repeat the command with {out}")
        raise
    print(results_text(results, said))


def _folder_name(plan: Plan) -> str:
    names = {f"{job.config['task']}_{job.config['learner']}" for job in plan.jobs}
    if plan.request.study:
        name = plan.request.study.name
    elif len(names) == 1:
        name = names.pop()
    else:
        name = "sweep"
    return re.sub(r"[^\w-]", "_", name)[:60]


def _print_dry_run(plan: Plan, has_launcher: bool) -> None:
    store = Store(plan.output.folder)
    resumption = Resumption(plan, plan.output.folder, store)
    plan = replace(plan, jobs=resumption.jobs, notices=plan.notices + resumption.notices)
    print(plan_text(plan), flush=True)
    estimate = estimate_text(plan, missing_work(plan.jobs, store), has_launcher)
    show(f"{estimate} Nothing was run but a brief sample.")


def _print_configs(plan: Plan, resolve: bool) -> None:
    configs = []
    for job in plan.jobs:
        configs += [_config(plan, job, grid, resolve) for grid in job.grids]
    print(yaml.safe_dump_all(configs, sort_keys=False, default_flow_style=None), end="")


def _config(plan: Plan, job: Job, grid: Grid, resolve: bool) -> Values:
    """Resolved, the parameters that vary together are listed setting by setting. Otherwise they are as written."""
    config = job.config | {name: grid.values_of(name) for name in job.parameters} | {"runs": job.runs}
    if plan.output.out:
        config["out"] = plan.output.out if resolve else str(plan.keys.get("out", plan.output.out))
    return config | (grid.coupled if resolve else grid.formulas)


def analyze(overrides: Sequence[str], flags: Namespace) -> None:
    """`rlrun analyze key=value ...`."""
    request = read_request(Catalog(flags.config_dir), overrides, config_name=flags.config_name)
    keys = _keys_for_analysis(request)
    origins = merge(request.layers).origins
    asked = [key for key in keys if origins[key].source is Source.COMMAND]
    lmbdas = _take_sweep(keys, "lmbda", Probability)
    gem_betas = _take_sweep(keys, "gem_beta", NonNegative)
    sweeps = [[Layer(keys, Source.COMMAND)]]
    texts = []
    with variables_set(request.variables):
        options = Options(request.catalog)
        builder = Builder(options.code)
        expansion = Resolver(sweeps, options, builder, request.constants, prefer=Mode.PREDICTION).resolve()
        expansion.usage.judge(sweeps)
        for job in expansion.jobs:
            label = job.choices["task"].label
            view = builder.view(job)
            if job.mode is Mode.PREDICTION and not is_differential(view):
                for lmbda, gem_beta in itertools.product(lmbdas, gem_betas):
                    texts.append(describe(builder.setup(job), label, job.config["seed"], job.runs, lmbda, gem_beta))
            else:
                _check_analysis_of_rates(job, view, asked)
            control = builder.task_of(job).views.get(Mode.ACTION_VALUES)
            if isinstance(control, ControlTask) and control.continuing:
                texts.append(describe_rates(control, label))
    print("\n\n".join(texts))


def _check_analysis_of_rates(job: Job, view: Task, asked: list[str]) -> None:
    """Where there are no fixed points to work out, only a continuing task has something to show."""
    task = job.choice_name("task")
    if not is_continuing(view):
        raise InputError(f"This needs a task for prediction or a continuing one, and {task} is for control.")
    common_keys = [f"task.{part.name}" for part in fields(TaskOptions)]
    for key in asked:
        if key in common_keys or not key.startswith("task"):
            raise InputError(f"For {task}, analyze gives only reward rates, on which {key} has no effect.")


def _keys_for_analysis(request: Request) -> Values:
    merged = merge(request.layers)
    keys = {}
    for key, value in merged.values.items():
        if key in ("lmbda", "gem_beta", "runs", "seed") or key.startswith(("task", "exploration", "target")):
            keys[key] = value
        elif merged.origins[key].source is Source.COMMAND and value is not None:  # a file may have keys for learning
            raise InputError(
                f"analyze takes task, exploration, target and their keys, lmbda, gem_beta, runs and seed, not {key}."
            )
    return keys


def _take_sweep(keys: Values, key: str, annotation: Annotation) -> list[float]:
    """Remove a key that no job of the analysis has, and return its values. The default is 0."""
    return [checked(key, value, annotation) for value in swept_values(key, keys.pop(key, 0), annotation)]
