"""Where paths meet: after a branch, at the head of a loop, and after a call with several returns.

Along one path, a name simply stands for its latest value. A name whose values differ where paths meet is `Merged`.
Only if it is read does it get a variable, which each path then sets just before it arrives.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rlrun.compiler.python.builder import Unreachable
from rlrun.compiler.python.memory import Buffer, Memory
from rlrun.compiler.python.values import Generator, Number, PythonObject, is_constant
from rlrun.compiler.python.variables import ArrayVariable, Fixed, NumberVariable, Variable, variable_for

UNSET = object()
RESULT = "the result"  # the name under which an expression or a call brings its value to a join
MAX_CARRIED = 62  # vectors that loops carry from round to round. Each takes one bit of a word


@dataclass
class Path:
    block: str  # it ends with a jump
    names: dict[str, Any]


@contextmanager
def _before_jump(memory: Memory, path: Path) -> Iterator[None]:
    """Go back, and add instructions to the end of a path."""
    current, memory.block = memory.block, path.block
    jump = memory.blocks[path.block].pop()
    try:
        yield
    finally:
        path.block = memory.block
        memory.do(jump)
        memory.block = current


class Join:
    is_open = False  # more paths may still arrive, though the code after it is being compiled

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.paths: list[Path] = []
        self.block = memory.new_block()
        self.start = Path(self.block, {})  # where the variables are read

    def reach(self, names: dict[str, Any], ends_round: bool = False) -> None:
        """End the current path here, if there is one."""
        if self.memory.block is not None:
            self.paths.append(Path(self.memory.block, dict(names)))
            self.memory.jump(self.block, ends_round)

    def enter(self) -> dict[str, Any]:
        """Go on from here, and return what the names then stand for."""
        if not self.paths:
            self.memory.block = None
            return {}
        if len(self.paths) == 1:
            self.memory.block = self.block
            return self.paths[0].names
        self._leave_start()
        names = {}
        for name in dict.fromkeys(name for path in self.paths for name in path.names):
            first, *others = self.values_of(name)
            names[name] = first if all(other is first for other in others) else Merged(self, name)
        return names

    def _leave_start(self) -> None:
        following = self.memory.new_block()
        self.memory.block = self.block
        self.memory.jump(following)
        self.memory.block = following

    def values_of(self, name: str) -> list[Any]:
        return [path.names.get(name, UNSET) for path in self.paths]

    def later_values_of(self, name: str) -> list[Any]:
        """Examples of what the paths that have not yet arrived will bring."""
        return []


class LoopHead(Join):
    def __init__(self, memory: Memory, key: Any) -> None:
        super().__init__(memory)
        self.key = key  # it is the same when the compiler starts again
        self.merged: dict[str, Merged] = {}

    def open(self, names: dict[str, Any], assigned: list[str]) -> dict[str, Any]:
        """Begin a round. `assigned` are the names that the loop may set."""
        self.reach(names)
        self._leave_start()
        self.is_open = True
        self.merged = {name: Merged(self, name) for name in assigned}
        self.memory.open_loops.append(self)
        self.memory.loop_depth += 1
        return names | self.merged

    def close(self, names: dict[str, Any]) -> None:
        """End a round."""
        self.reach(names, ends_round=True)
        self.is_open = False
        self.memory.open_loops.pop()
        self.memory.loop_depth -= 1
        for merged in [one for one in self.merged.values() if one.is_built]:
            for path in self.paths[1:]:
                merged.carry(path, (self.key, merged.name))

    def later_values_of(self, name: str) -> list[Any]:
        return self.memory.learned.get((self.key, name), []) if self.is_open else []

    def carried_arrays(self) -> list[ArrayVariable]:
        """The variables through which an array of one round can reach the next."""
        found = []
        for name, merged in self.merged.items():
            if merged.variable and any(value is not merged for value in self.values_of(name)[1:]):
                found += [leaf for leaf in merged.variable.leaves() if isinstance(leaf, ArrayVariable)]
        return found


class Merged:
    """What a name stands for where paths with different values meet."""

    def __init__(self, join: Join, name: str) -> None:
        self.join, self.name, self.memory = join, name, join.memory
        self.is_built = False
        self.variable: Variable | None = None  # None if no path sets the name
        self.flag: NumberVariable | None = None  # whether the name is set, unless all paths set it
        self.value: Any = UNSET
        self.is_set: Any = False

    def build(self) -> None:
        """Make its variable, and those of the merges that lead to it. There can be too many for recursion."""
        waiting = [self] if self._declare() else []
        while waiting:
            merged = waiting.pop()
            for path in merged.join.paths:
                earlier = path.names.get(self.name)
                if isinstance(earlier, Merged) and earlier._declare():
                    waiting.append(earlier)
                merged._set(path)

    def _declare(self) -> bool:
        """Whether it has a new variable, which the paths must still set."""
        if self.is_built:
            return False
        examples = self._examples() + self.join.later_values_of(self.name)
        values = [example for example in examples if example is not UNSET]
        self.is_built = True
        if not values:
            return False
        self.variable = self._variable_for(values)
        if len(values) < len(examples):
            self._require_fixed_parts(self.variable, PythonObject, Generator)
            self.flag = NumberVariable(self.memory, [True])
        with _before_jump(self.memory, self.join.start):
            self.value = self.variable.get()
            self.is_set = self.flag.get() if self.flag else True
        return True

    def _variable_for(self, values: list[Any]) -> Variable:
        try:
            return variable_for(self.memory, values)
        except TypeError as error:
            if self.name == RESULT:
                raise
            raise TypeError(f"{self.name}: {error}") from error

    def _require_fixed_parts(self, variable: Variable, *also_allowed: type) -> None:
        for leaf in variable.leaves():
            if isinstance(leaf, Fixed) and not is_constant(leaf.value) and not isinstance(leaf.value, also_allowed):
                raise TypeError(
                    f"{self.name} is set inside a branch or a loop, and used outside it. That works for numbers and "
                    "NumPy vectors, so use np.array(...) in place of a list"
                )

    def _examples(self) -> list[Any]:
        """The values that the name can have."""
        examples, seen, waiting = [], {self}, [self]
        while waiting:
            for value in waiting.pop().join.values_of(self.name):
                if not isinstance(value, Merged):
                    examples.append(value)
                elif value.is_built or (value.join.is_open and value is not self):
                    value.build()
                    examples += [value.value] if value.is_set is True else [value.value, UNSET]
                elif value not in seen:  # loops lead back to the same ones
                    seen.add(value)
                    waiting.append(value)
        return examples

    def _set(self, path: Path) -> None:
        assert self.variable
        value, is_set = _resolved(path.names.get(self.name, UNSET))
        with _before_jump(self.memory, path):
            if value is not UNSET:
                self.variable.set(value)
            if self.flag:
                self.flag.set(is_set)

    def carry(self, path: Path, key: Any) -> None:
        """Take the value at the end of a round to the next, or learn that the variable is too narrow for it."""
        value, _ = _resolved(path.names.get(self.name, UNSET))
        if value is UNSET:
            return
        if self.variable and self.variable.can_hold(value):
            self._set(path)
            return
        values = [value] if self.value is UNSET else [self.value, value]
        self._require_fixed_parts(self._variable_for(values))
        self.memory.learn(key, value)


def _resolved(value: Any) -> tuple[Any, Any]:
    """The value, and whether it is set."""
    if isinstance(value, Merged):
        value.build()
        return value.value, value.is_set
    return value, value is not UNSET


def value_of(memory: Memory, names: dict[str, Any], name: str) -> Any:
    value, is_set = _resolved(names.get(name, UNSET))
    if is_set is True:
        return value
    error = UnboundLocalError(f"{name} has no value yet. Give it one before the branch or the loop that sets it")
    if value is UNSET:
        memory.fail(error)
        raise Unreachable
    memory.require(is_set, error)
    return value


def place_buffers(memory: Memory) -> None:
    """Give each new array its address. That waits until the end, when it is known what the loops carry."""
    for buffer in memory.buffers:
        carried = [variable for loop in buffer.loops for variable in loop.carried_arrays()]
        if carried:
            _take_turns(memory, buffer, carried)
        else:
            memory.entry.append(f"{buffer.pointer} = getelementptr i8, ptr {memory.allocate(buffer.size)}, i64 0")


def _take_turns(memory: Memory, buffer: Buffer, carried: list[ArrayVariable]) -> None:
    """A new array must not overwrite one of an earlier round that a name still holds.

    So it has one place more than there are such names, and each round takes the first place that none points into.
    """
    if len(carried) > MAX_CARRIED:
        raise TypeError(f"a loop can carry at most {MAX_CARRIED} vectors from one round to the next. Use a table")
    size = (buffer.size // 8 + 1) * 8
    places = memory.allocate(size * (len(carried) + 1))
    with _before_jump(memory, buffer.loops[-1].start):
        first, taken = memory.emit(f"ptrtoint ptr {places} to i64"), 0
        for variable in carried:
            address = memory.emit(f"ptrtoint ptr {memory.emit(f'load ptr, ptr {variable.slot}')} to i64")
            place = Number(int, memory.emit(f"udiv i64 {memory.emit(f'sub i64 {address}, {first}')}, {size}"))
            bit = memory.binary("lshift", 1, memory.least(place, len(carried)))
            taken = memory.either(taken, bit)
        free = memory.call("i64", "@llvm.cttz.i64", [memory.operand(memory.binary("xor", taken, -1), int), "i1 0"])
        memory.do(f"{buffer.pointer} = getelementptr [{size} x i8], ptr {places}, i64 {free}")
