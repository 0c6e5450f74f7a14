"""What each command does."""

import re
import shlex
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from rlrun.api import carry_out, out_folder, prepare, publish
from rlrun.cli.analyze import describe
from rlrun.cli.display import plan_text, results_text
from rlrun.config.files import Catalog
from rlrun.config.grid import Grid
from rlrun.config.options import Options
from rlrun.config.request import Request
from rlrun.config.resolve import Resolver
from rlrun.errors import InputError
from rlrun.modes import Mode
from rlrun.problems.factory import ProblemFactory
from rlrun.provenance.variables import read_variables, variables_set
from rlrun.results.folder import claimed, new_folder
from rlrun.results.results import load
from rlrun.results.store import Store
from rlrun.sweep.estimate import estimate_text
from rlrun.sweep.plan import Plan
from rlrun.sweep.resume import Resumption
from rlrun.sweep.work import missing_runs
from rlrun.values import NonNegative, Probability, checked, swept_values


def run(overrides: Sequence[str], options: Namespace, arguments: Sequence[str]) -> None:
    catalog = Catalog(options.config_dir)
    request = Request.read(catalog, overrides, config_name=options.config_name, multirun=options.multirun)
    with variables_set(read_variables(request.env_set, catalog)):
        _run(request, catalog, options, arguments)


def _run(request: Request, catalog: Catalog, options: Namespace, arguments: Sequence[str]) -> None:
    plan, launcher = prepare(request, catalog)
    if options.cfg:
        configs = [_config(grid, plan, options.resolve) for part in plan.parts for grid in part.grids]
        print(yaml.safe_dump_all(configs, sort_keys=False, default_flow_style=None), end="")
        return
    if options.dry_run:
        plan.notices += Resumption(plan, out_folder(plan), replays=False).notices
        print(plan_text(plan), flush=True)
        store = Store(out_folder(plan))
        chunks = [chunk for part in plan.parts for chunk in missing_runs(part, part.settings, store)]
        print(f"{estimate_text(plan, chunks, has_launcher=bool(launcher))} Nothing was run but a brief sample.")
        return
    folder = out_folder(plan) or new_folder(_folder_name(plan))
    said: list[str] = []

    def say(text: str) -> None:
        said.append(text)
        _say(text)

    try:
        results = carry_out(plan, launcher, folder, shlex.join(["rlrun", *arguments]), say)
    except (KeyboardInterrupt, OSError) as error:
        error.add_note(f"Finished work is kept. To go on, repeat the command with {shlex.quote(f'out={folder}')}")
        raise
    print(results_text(results, said=said))


def _config(grid: Grid, plan: Plan, resolve: bool) -> dict[str, Any]:
    """Resolved, the parameters that follow others or are drawn are listed setting by setting, beside those others."""
    config = grid.job.config | grid.parameters | {"runs": grid.runs}
    if plan.handling.out:
        config["out"] = plan.handling.out if resolve else str(plan.keys.get("out", plan.handling.out))
    return config | (grid.coupled_parameters if resolve else grid.formulas)


def report(folder: Path) -> None:
    results = load(folder)
    with claimed(results.folder or folder):
        publish(results, results.folder or folder)
    print(results_text(results, said=[]))


def analyze(overrides: Sequence[str], options: Namespace) -> None:
    catalog = Catalog(options.config_dir)
    request = Request.read(catalog, overrides, config_name=options.config_name)
    with variables_set(read_variables(request.env_set, catalog)):
        _analyze(request, ProblemFactory(Options(catalog)))


def _analyze(request: Request, factory: ProblemFactory) -> None:
    keys = {}
    for key, value in request.keys.items():
        if key in ("lmbda", "gem_beta", "runs", "seed") or key.startswith(("task", "exploration", "target")):
            keys[key] = value
        elif key not in request.files and value is not None:  # a file may well hold keys for learning too
            raise InputError(
                f"analyze takes task, exploration, target and their keys, lmbda, gem_beta, runs and seed, not {key}."
            )
    lmbdas, betas = (
        [checked(key, value, kind) for value in swept_values(key, keys.pop(key, default), kind)]
        for key, kind, default in (("lmbda", Probability, 0), ("gem_beta", NonNegative, 0))
    )
    resolver = Resolver(factory, only=Mode.PREDICTION, constants=request.constants)
    grids = list(resolver.grids(keys))
    resolver.usage.refuse_unused(keys)
    texts = (
        describe(factory.setup(grid.job), grid.job.task.label, grid.point["seed"], grid.runs, lmbda, gem_beta)
        for grid in grids
        for lmbda in lmbdas
        for gem_beta in betas
    )
    print("\n\n".join(texts))


def _folder_name(plan: Plan) -> str:
    names = {f"{part.job.task.name}_{part.job.learner.name}" for part in plan.parts}
    return re.sub(r"[^\w-]", "_", plan.study.name if plan.study else names.pop() if len(names) == 1 else "sweep")[:60]


def _say(text: str) -> None:
    print(text, file=sys.stderr)
