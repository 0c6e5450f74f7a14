"""`rlrun.run`, and the steps that it shares with the command line."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path

from threadpoolctl import threadpool_limits

from rlrun.config.compose import DEFAULT_CONFIG
from rlrun.config.files import Catalog
from rlrun.config.given import as_written, metric_references, refuse_namesakes
from rlrun.config.hydra_keys import is_left_to_hydra
from rlrun.config.output import Plots
from rlrun.config.request import read_request
from rlrun.errors import InputError
from rlrun.provenance.variables import variables_set
from rlrun.report.images import Image, remove_stale_plots
from rlrun.report.page import write_report
from rlrun.results.folder import claimed
from rlrun.results.lock import publishing
from rlrun.results.manifest import Manifest
from rlrun.results.results import Results, write_tables
from rlrun.results.store import Store
from rlrun.sweep.command import carry_out, raise_failures
from rlrun.sweep.launchers.launcher import Launcher, launcher_of
from rlrun.sweep.plan import Plan, make_plan
from rlrun.sweep.progress import Say
from rlrun.sweep.revisit import remember
from rlrun.values import Value


def run(
    *overrides: str,
    config_dir: str | Path | Sequence[str | Path] = (),
    config_name: str | None = DEFAULT_CONFIG,
    **keys: Value,
) -> Results:
    """Run an experiment, as the `rlrun` command would, and return its results.

    Args:
        *overrides: Keys as the command line's `key=value` texts, such as "task.size=20". Use this form for a key with a
            dot in its name.
        config_dir: A folder with your own YAML files, or several such folders. They are searched before rlrun's own.
        config_name: The name of the primary config in `config_dir`. It is "config" by default, and None uses none.
        **keys: Any key of the command, such as `task`, `learner`, `alpha` or `runs`. A list of values is a sweep.
            `learner`, `exploration`, `target` and each of `metrics` take a function in place of a name, and `task`
            takes an `rlrun.MDP` or an `rlrun.Simulation`. Nothing is written unless `out` names a results folder.

    Returns:
        The results, as pandas tables. Start with `results.best`.

    Raises:
        InputError: If a key or a file is wrong.
        JobsFailed: If some jobs failed. The others have finished by then.

    Examples:
        >>> results = rlrun.run(task="collision", learner=["td", "etd"], alpha=[0.002, 0.008], runs=5, steps=1000)
        >>> list(results.best.learner)
        ['td', 'etd']
    """
    arguments = [repr(override) for override in overrides]
    arguments += [f"{key}={as_written(value)}" for key, value in keys.items()]
    text = f"rlrun.run({', '.join(arguments)})"

    refuse_namesakes(keys)
    if keys.get("metrics") is not None and not isinstance(keys["metrics"], str):
        keys["metrics"] = metric_references(keys["metrics"])
    for_hydra = [f"{key}={value}" for key, value in keys.items() if is_left_to_hydra(key)]
    keywords = {key: value for key, value in keys.items() if not is_left_to_hydra(key)}
    catalog = Catalog([config_dir] if isinstance(config_dir, str | Path) else config_dir)
    request = read_request(catalog, [*overrides, *for_hydra], keywords, config_name)

    with variables_set(request.variables):
        plan = make_plan(request)
        launcher = launcher_of(plan)
        if launcher and not plan.output.folder:
            raise InputError("A launcher's jobs meet in the results folder, so give out= too.")
        results = run_plan(plan, launcher, plan.output.folder, text, say)
    remember(results, plan)
    return results


def run_plan(plan: Plan, launcher: Launcher | None, folder: Path | None, text: str, say: Say) -> Results:
    """Do a plan's work, and write its tables, plots and report. `text` is the command as it was typed."""
    for notice in plan.notices:
        say(notice)
    with claimed(folder) if folder else nullcontext(), threadpool_limits(1):
        results, failures = carry_out(plan, launcher, folder, text, say)
        publish(results, plan.output.plots)
    raise_failures(results, failures, len(plan.jobs))
    return results


def publish(results: Results, plots: Plots = "auto") -> None:
    """Write the CSV files, the plots and the report, if the results have a folder and a finished setting."""
    folder = results.folder
    if folder is None or not len(results.dataset.rows):
        return
    with publishing(folder):
        _write_all(results, folder, plots)


def publish_as_it_is(folder: Path, plots: Plots = "auto") -> Results:
    """Write the tables, the plots and the report of what a folder has now. Its command may still be running."""
    Manifest.read(folder)  # so that no lock is left in a folder that is not rlrun's
    with ExitStack() as stack:
        try:
            stack.enter_context(publishing(folder))
        except OSError as error:
            raise InputError(f"{folder} cannot be written: {error.strerror}.") from error
        results = Results(Manifest.read(folder), Store(folder), folder)
        _write_all(results, folder, plots)
    return results


def _write_all(results: Results, folder: Path, plots: Plots) -> None:
    write_tables(results, folder)
    images: list[Image] = []
    if plots:
        from rlrun.plots.folder import write_plots  # Matplotlib is slow to import

        images, results.drawing_notices = write_plots(results, folder / "plots", plots == "all")
    remove_stale_plots(folder / "plots", images)
    write_report(results, images, folder)


def say(text: str) -> None:
    """Tell the user something. Standard output is kept for the results."""
    print(text, file=sys.stderr)
