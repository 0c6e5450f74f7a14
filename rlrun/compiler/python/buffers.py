"""Room for new arrays. Compiled code never asks for memory: each place that makes an array has a buffer of its own."""

from rlrun.compiler.python.joins import LoopHead, before_jump
from rlrun.compiler.python.memory import Buffer, Memory
from rlrun.compiler.python.values import Number, Scalar
from rlrun.compiler.python.variables import ArrayVariable

MAX_CARRIED = 62  # vectors that loops carry from round to round. Each takes one bit of a word


def place_buffers(memory: Memory, loops: list[LoopHead]) -> None:
    """Give each new array its address. That waits until the end, when it is known what the loops carry.

    `loops` are all of the source's loops, in the order in which they begin.
    """
    for position, buffer in enumerate(memory.buffers):
        loops_around = [loop for loop in loops if position in loop.buffers]
        carried = []
        for loop in loops_around:
            carried += loop.carried_arrays()
        if carried:
            _take_turns(memory, buffer, carried, innermost=loops_around[-1])
        else:
            room = memory.allocate(buffer.size)
            memory.entry.append(f"{buffer.pointer} = getelementptr i8, ptr {room}, i64 0")


def _take_turns(memory: Memory, buffer: Buffer, carried: list[ArrayVariable], innermost: LoopHead) -> None:
    """A new array must not overwrite one of an earlier round that a name still holds.

    So it has one place more than there are such names, and each round takes the first place that none points into.
    """
    if len(carried) > MAX_CARRIED:
        raise TypeError(f"a loop can carry at most {MAX_CARRIED} vectors from one round to the next. Use a table")
    size = (buffer.size // 8 + 1) * 8
    places = memory.allocate(size * (len(carried) + 1))
    with before_jump(memory, innermost.start):
        first_address = memory.emit(f"ptrtoint ptr {places} to i64")
        taken: Scalar = 0  # a bit for each place
        for variable in carried:
            address = memory.emit(f"ptrtoint ptr {variable.get_pointer()} to i64")
            offset = memory.emit(f"sub i64 {address}, {first_address}")
            place = Number(int, memory.emit(f"udiv i64 {offset}, {size}"))
            # An array that lies elsewhere marks the last place. Then one of the others is free.
            bit = memory.binary("lshift", 1, memory.least(place, len(carried)))
            taken = memory.either(taken, bit)
        free = memory.binary("xor", taken, -1)
        first_free = memory.call("i64", "@llvm.cttz.i64", [memory.operand(free, int), "i1 0"])  # counts trailing zeros
        memory.do(f"{buffer.pointer} = getelementptr [{size} x i8], ptr {places}, i64 {first_free}")
