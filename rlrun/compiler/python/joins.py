"""Where paths meet: after a branch, at the head of a loop, and after a call with several returns.

Along one path, a name simply stands for its latest value. A name whose values differ where paths meet is `Merged`.
Only if it is read does it get a variable, which each path then sets just before it arrives. So a name may hold a
number on one path and a vector on another, as long as nothing reads it afterwards.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

from rlrun.compiler.python.builder import Unreachable
from rlrun.compiler.python.memory import Memory
from rlrun.compiler.python.values import PythonObject, RandomGenerator, Scalar, Value, is_constant
from rlrun.compiler.python.variables import ArrayVariable, Fixed, NumberVariable, Variable, bool_variable, variable_for


class _NoValue(Enum):
    UNSET = "unset"


UNSET = _NoValue.UNSET  # what a name stands for on a path that has not set it
RESULT = "the result"  # the name under which an expression or a call brings its value to a join

Names: TypeAlias = "dict[str, Value | Merged]"  # what each name stands for at some point of a path


@dataclass
class Path:
    """One way of getting to a join."""

    block: str  # its last block, which ends with the jump to the join
    names: Names


@contextmanager
def before_jump(memory: Memory, path: Path) -> Iterator[None]:
    """Go back, so that instructions are added to the end of a path."""
    current = memory.block
    memory.block = path.block
    jump = memory.blocks[path.block].pop()
    try:
        yield
    finally:
        path.block = memory.block  # a check among the new instructions starts another block
        memory.do(jump)
        memory.block = current


class Join:
    """A place where paths meet. Each path ends with `reach`, and then `enter` goes on from there."""

    is_open = False  # more paths may still arrive, though the code after it is being compiled

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.paths: list[Path] = []
        self.block = memory.new_block()
        self.start = Path(self.block, {})  # where the variables are read

    def reach(self, names: Names, loop: str | None = None) -> None:
        """End the current path here, if there is one. If that ends a round, `loop` says of which kind of loop."""
        if self.memory.block is not None:
            self.paths.append(Path(self.memory.block, dict(names)))
            self.memory.jump(self.block, loop)

    def enter(self) -> Names:
        """Go on from here, and return what the names then stand for."""
        if not self.paths:
            self.memory.block = None
            return {}
        if len(self.paths) == 1:
            self.memory.block = self.block
            return self.paths[0].names
        self._leave_start()
        names: Names = {}
        for path in self.paths:
            names.update(path.names)
        for name, value in names.items():
            if any(other is not value for other in self.values_of(name)):
                names[name] = Merged(self, name)
        return names

    def _leave_start(self) -> None:
        """Go on in a new block. The first one stays free for reading the variables that are made later."""
        following = self.memory.new_block()
        self.memory.block = self.block
        self.memory.jump(following)
        self.memory.block = following

    def values_of(self, name: str) -> list[Value | Merged]:
        """What a name stands for on each path that has arrived."""
        return [path.names.get(name, UNSET) for path in self.paths]

    def later_values_of(self, name: str) -> list[Value]:
        """Examples of what the paths that have not yet arrived will bring for a name."""
        return []


class LoopHead(Join):
    """The start of a loop's round, where the path from before the loop meets the one from the last round."""

    def __init__(self, memory: Memory, key: Hashable) -> None:
        super().__init__(memory)
        self.key = key  # tells it from other loops, and is the same when the compiler starts again
        self.merged: dict[str, Merged] = {}
        self.first_buffer = len(memory.buffers)
        self.buffers = range(0)  # the positions in `memory.buffers` of the arrays that the loop makes

    def open(self, names: Names, assigned: list[str]) -> Names:
        """Begin a round, and return what the names then stand for. `assigned` are those that the loop may set."""
        self.reach(names)
        self._leave_start()
        self.is_open = True
        self.merged = {name: Merged(self, name) for name in assigned}
        self.memory.loop_depth += 1
        return {**names, **self.merged}

    def close(self, names: Names, loop: str) -> None:
        """End a round, and take the names' values to the next."""
        self.reach(names, loop)
        self.is_open = False
        self.memory.loop_depth -= 1
        self.buffers = range(self.first_buffer, len(self.memory.buffers))
        read_in_loop = [merged for merged in self.merged.values() if merged.is_built]
        for merged in read_in_loop:
            for path in self.paths[1:]:
                merged.carry(path, key=(self.key, merged.name))

    def later_values_of(self, name: str) -> list[Value]:
        if not self.is_open:
            return []
        return self.memory.late_values.get((self.key, name), [])

    def carried_arrays(self) -> list[ArrayVariable]:
        """The variables through which an array of one round can reach the next."""
        found = []
        for name, merged in self.merged.items():
            is_changed = any(value is not merged for value in self.values_of(name)[1:])
            if merged.variable and is_changed:
                found += [leaf for leaf in merged.variable.leaves() if isinstance(leaf, ArrayVariable)]
        return found


class Merged:
    """What a name stands for where paths with different values meet. `value` and `is_set` hold once it is built."""

    def __init__(self, join: Join, name: str) -> None:
        self.join = join
        self.name = name
        self.memory = join.memory
        self.is_built = False
        self.variable: Variable | None = None  # None if no path sets the name
        self.flag: NumberVariable | None = None  # whether the name is set, unless all paths set it
        self.value: Value = UNSET
        self.is_set: Scalar = False

    def build(self) -> None:
        """Make its variable, and those of the merges that lead to it. There can be too many for recursion."""
        if not self._declare():
            return
        waiting = [self]
        while waiting:
            merged = waiting.pop()
            for path in merged.join.paths:
                earlier = path.names.get(self.name)
                if isinstance(earlier, Merged) and earlier._declare():
                    waiting.append(earlier)
                merged._set_on(path)

    def _declare(self) -> bool:
        """Make its variable, unless that is done. Returns whether there is a new one, which the paths must set."""
        if self.is_built:
            return False
        examples = self._examples() + self.join.later_values_of(self.name)
        values = [example for example in examples if example is not UNSET]
        self.is_built = True
        if not values:
            return False
        self.variable = self._variable_for(values)
        may_be_unset = len(values) < len(examples)
        if may_be_unset:
            self._refuse_stand_ins_without_room(self.variable, allowed=(PythonObject, RandomGenerator))
            self.flag = bool_variable(self.memory)
        with before_jump(self.memory, self.join.start):
            self.value = self.variable.get()
            self.is_set = self.flag.get() if self.flag else True
        return True

    def _variable_for(self, values: list[Value]) -> Variable:
        try:
            return variable_for(self.memory, values)
        except TypeError as error:
            if self.name == RESULT:
                raise
            raise TypeError(f"{self.name}: {error}") from error

    def _refuse_stand_ins_without_room(self, variable: Variable, allowed: tuple[type, ...] = ()) -> None:
        """A stand-in that no variable can store, such as an `Indexed`, holds only on the path that made it."""
        for leaf in variable.leaves():
            if isinstance(leaf, Fixed) and not is_constant(leaf.value) and not isinstance(leaf.value, allowed):
                raise TypeError(
                    f"{self.name} is set inside a branch or a loop, and used outside it. That works for numbers and "
                    "NumPy vectors, so use np.array(...) in place of a list"
                )

    def _examples(self) -> list[Value]:
        """The values that the name can have here, found by following the merges that lead here."""
        examples: list[Value] = []
        seen = {self}
        waiting = [self]
        while waiting:
            for value in waiting.pop().join.values_of(self.name):
                if not isinstance(value, Merged):
                    examples.append(value)
                elif value.is_built or (value.join.is_open and value is not self):
                    value.build()
                    examples.append(value.value)
                    if value.is_set is not True:
                        examples.append(UNSET)
                elif value not in seen:  # loops lead back to the same ones
                    seen.add(value)
                    waiting.append(value)
        return examples

    def _set_on(self, path: Path) -> None:
        assert self.variable
        value, is_set = _look_up(path.names, self.name)
        with before_jump(self.memory, path):
            if value is not UNSET:
                self.variable.set(value)
            if self.flag:
                self.flag.set(is_set)

    def carry(self, path: Path, key: Hashable) -> None:
        """Take the value at the end of a round to the next, or note that the variable is too narrow for it."""
        value, _ = _look_up(path.names, self.name)
        if value is UNSET:
            return
        if self.variable and self.variable.can_hold(value):
            self._set_on(path)
            return
        values = [value] if self.value is UNSET else [self.value, value]
        self._refuse_stand_ins_without_room(self._variable_for(values))
        self.memory.note_late_value(key, value)


def _look_up(names: Names, name: str) -> tuple[Value, Scalar]:
    """A name's value, and whether it is set."""
    value = names.get(name, UNSET)
    if isinstance(value, Merged):
        value.build()
        return value.value, value.is_set
    return value, value is not UNSET


def value_of(memory: Memory, names: Names, name: str) -> Value:
    """Read a name. As in Python, that is an error on a path that has not set it."""
    value, is_set = _look_up(names, name)
    if is_set is True:
        return value
    error = UnboundLocalError(f"{name} has no value yet. Give it one before the branch or the loop that sets it")
    if value is UNSET:
        memory.fail(error)
        raise Unreachable
    memory.require(is_set, error)
    return value
