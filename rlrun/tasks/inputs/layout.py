"""The axes of the arrays that a user gives to `rlrun.MDP`."""

from collections.abc import Sequence

from rlrun.errors import InputError
from rlrun.tasks.inputs.labelled import Axis, as_floats
from rlrun.values import Array

_AXES = ("state", "action", "next_state")
_ACTION_FIRST = 'If its first axis is the action, as in pymdptoolbox, give axes=("action", "state", "next_state").'


class Layout:
    """Turns each argument of an MDP into an array over states, actions and next states, in that order.

    The sizes come from `transitions`. Each method takes the argument's name, for messages, and its value.
    """

    def __init__(
        self,
        transitions: object,
        axes: Sequence[str] | None,
        states: Sequence[object] | None,
        actions: Sequence[object] | None,
    ) -> None:
        self._order = _AXES if axes is None else tuple(axes)
        if sorted(map(str, self._order)) != sorted(_AXES):
            raise InputError(f"axes must be {_AXES} in some order, not {axes!r}.")
        sizes = self._sizes(as_floats("transitions", transitions).shape)
        if axes is None and sizes["state"] == sizes["action"] and sizes["state"] > 1:
            raise InputError(
                "there are as many states as actions, so the shape of transitions does not show its order. "
                f"Give axes={_AXES} if that is its order. {_ACTION_FIRST}"
            )
        self.states = Axis("states", states, sizes["state"])
        self.actions = Axis("actions", actions, sizes["action"])

    def by_state(self, name: str, values: object) -> Array:
        """An argument that has a number for each state."""
        return _shaped(name, values, [self.states])

    def by_pair(self, name: str, values: object) -> Array:
        """An argument that has a number for each state and action."""
        return _shaped(name, values, [self.states, self.actions])

    def by_outcome(self, name: str, values: object) -> Array:
        """An argument that has a number for each state, action and next state, in the user's order of axes."""
        axes = [self.actions if axis == "action" else self.states for axis in self._order]
        positions = [self._order.index(axis) for axis in _AXES]
        return _shaped(name, values, axes).transpose(positions)

    def _sizes(self, shape: tuple[int, ...]) -> dict[str, int]:
        """The length of each axis of the transitions, by its name."""
        sizes = dict(zip(self._order, shape, strict=False))
        if len(shape) == 3 and sizes["state"] == sizes["next_state"] and 0 not in shape:
            return sizes
        complaint = f"transitions has shape {shape}, not ({', '.join(self._order)})."
        if len(shape) == 3 and shape[1] == shape[2]:
            complaint += f" {_ACTION_FIRST}"
        raise InputError(complaint)


def _shaped(name: str, values: object, axes: list[Axis]) -> Array:
    array = as_floats(name, values, axes)
    shape = tuple(len(axis.names) for axis in axes)
    if array.shape != shape:
        meaning = " × ".join(axis.argument for axis in axes)
        raise InputError(f"{name} has shape {array.shape}, not {shape}, which is {meaning}.")
    return array
