"""rlrun's own protocols pass the check that a user's must pass in every command."""

import pytest

from rlrun.config.files import Catalog
from rlrun.config.layers import merge
from rlrun.config.options import Options
from rlrun.config.protocol_check import ProtocolCheck
from rlrun.modes import Mode
from rlrun.problems.build import Builder
from rlrun.values import as_typed

OPTIONS = Options(Catalog())
NEED_A_PATH_OR_AN_ID = ("file", "gym")


@pytest.mark.parametrize("name", Catalog().names("task"))
def test_a_tasks_protocol_has_only_keys_and_sections_that_can_apply(name):
    task = OPTIONS.get("task", name)
    modes = list(Mode)
    if name not in NEED_A_PATH_OR_AN_ID:
        values = {key: as_typed(value) for key, value in merge(task.layers).values.items()}
        modes = list(Builder(OPTIONS.code).task(task.choice.function, values).views)
    ProtocolCheck(task, modes, OPTIONS).run()  # raises an InputError for any mistake


@pytest.mark.parametrize("group", ["network", "learner"])
def test_other_protocols_have_only_keys_and_sections_that_can_apply(group):
    for name in Catalog().names(group):
        ProtocolCheck(OPTIONS.get(group, name), list(Mode), OPTIONS).run()
