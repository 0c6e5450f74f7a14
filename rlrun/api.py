"""`rlrun.run`, and the steps that it shares with the command line."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from rlrun.config.files import Catalog
from rlrun.config.given import as_written, metric_references, refuse_namesakes
from rlrun.config.overrides import is_hydras
from rlrun.config.request import DEFAULT_CONFIG, Request
from rlrun.errors import InputError, JobsFailed
from rlrun.provenance.variables import read_variables, variables_set
from rlrun.report.images import Image, remove_stale_plots
from rlrun.report.page import write_report
from rlrun.results.folder import claimed
from rlrun.results.results import Results, write_tables
from rlrun.sweep.launch import Launcher
from rlrun.sweep.plan import Plan, Plots
from rlrun.sweep.replay import remember
from rlrun.sweep.runner import Runner


def run(
    *overrides: str,
    config_dir: str | Path | Sequence[str | Path] = (),
    config_name: str | None = DEFAULT_CONFIG,
    **keys: Any,
) -> Results:
    """Run what the command would, as in `run("task.size=20", task="deep_sea", alpha=[0.5, 1])`.

    Keys come as the command line's `key=value` texts, or as keyword arguments. A list is a sweep. Nothing is written
    unless `out` names a folder. `config_name` is the primary config in `config_dir`, or None for none.
    `learner`, `exploration`, `target` and each of `metrics` take a function in place of a name.
    A wrong key or file raises InputError, and a failed job JobsFailed.
    """
    folders = [config_dir] if isinstance(config_dir, str | Path) else config_dir
    written = [*map(repr, overrides), *(f"{key}={as_written(value)}" for key, value in keys.items())]
    command = f"rlrun.run({', '.join(written)})"
    refuse_namesakes(keys)
    if keys.get("metrics") is not None and not isinstance(keys["metrics"], str):
        keys["metrics"] = metric_references(keys["metrics"])
    hydras = [f"{key}={keys.pop(key)}" for key in list(keys) if is_hydras(key)]
    catalog = Catalog(folders)
    request = Request.read(catalog, [*overrides, *hydras], keys, config_name)
    with variables_set(read_variables(request.env_set, catalog)):
        plan, launcher = prepare(request, catalog)
        if launcher and not plan.handling.out:
            raise InputError("A launcher's jobs meet in the results folder, so give out= too.")
        results = carry_out(plan, launcher, out_folder(plan), command, lambda text: print(text, file=sys.stderr))
    remember(results, plan.parts)
    return results


def prepare(request: Request, catalog: Catalog) -> tuple[Plan, Launcher | None]:
    try:
        with threadpool_limits(1):  # the last digits of exact answers would depend on BLAS's number of threads
            plan = Plan(request, catalog)
    except MemoryError as error:
        raise InputError(
            f"There is not enough memory to plan this command. Use a smaller task or fewer features. {error}".strip()
        ) from error
    if plan.handling.shards and not request.launcher:
        raise InputError("shards splits the work among a launcher's jobs. Add, for example, hydra/launcher=joblib.")
    for option in (one for part in plan.parts for one in (part.job.exploration, part.job.target)):
        if request.launcher and callable(option.function) and not option.path.is_file():
            raise InputError(f"A launcher's jobs compile {option} from its source, so define it in a file.")
    return plan, Launcher(request.launcher, plan) if request.launcher else None


def out_folder(plan: Plan) -> Path | None:
    return Path(plan.handling.out).expanduser() if plan.handling.out else None


def carry_out(
    plan: Plan, launcher: Launcher | None, folder: Path | None, command: str, say: Callable[[str], object]
) -> Results:
    for notice in plan.notices:
        say(notice)
    with claimed(folder) if folder else nullcontext(), threadpool_limits(1):
        runner = Runner(plan, folder, launcher, say)
        results = runner.run(command)
        if folder and len(results.summary):
            publish(results, folder, plan.handling.plots)
    if failures := results.manifest.failures:
        if runner.only_input_errors and len(set(runner.failures.values())) == 1 and not len(results.summary):
            raise InputError(next(iter(runner.failures.values())))
        kept = f" The others' results are in {folder}." if folder and len(results.summary) else ""
        listed = "".join(f"\n  {failure}" for failure in failures)
        raise JobsFailed(f"{len(failures)} of {len(plan.parts)} jobs failed.{kept}{listed}", results)
    return results


def publish(results: Results, folder: Path, plots: Plots = "auto") -> None:
    """Write the CSV files, the plots and the report."""
    write_tables(results, folder)
    images: list[Image] = []
    if plots:
        from rlrun.plots.folder import write_plots  # Matplotlib is slow to import

        images, results.drawing_notices = write_plots(results, folder / "plots")
    remove_stale_plots(folder / "plots", images)
    write_report(results, images, folder)
