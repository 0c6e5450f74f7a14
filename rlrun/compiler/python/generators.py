"""NumPy's random generators inside a kernel, which holds their state among its words and makes their numbers itself.

So a draw needs no call, and a generator is saved with the rest of a run. The numbers are those of NumPy's PCG64.
"""

from collections.abc import Sequence

import numpy as np

WORDS = 6  # the state and the increment take two each. Then: whether 32 bits are left over from a draw, and those bits
_WORD = 2**64

# PCG64, as NumPy documents it: a 128-bit linear congruential step, and the output function XSL RR. O'Neill, 2014.
MODULE = """
define i64 @next_uint64(ptr %words) nounwind {
  %old = load i128, ptr %words, align 8
  %second = getelementptr i64, ptr %words, i64 2
  %increment = load i128, ptr %second, align 8
  %product = mul i128 %old, 47026247687942121848144207491837523525
  %state = add i128 %product, %increment
  store i128 %state, ptr %words, align 8
  %shifted = lshr i128 %state, 64
  %high = trunc i128 %shifted to i64
  %low = trunc i128 %state to i64
  %folded = xor i64 %high, %low
  %rotation = lshr i64 %high, 58
  %bits = call i64 @llvm.fshr.i64(i64 %folded, i64 %folded, i64 %rotation)
  ret i64 %bits
}

define double @next_double(ptr %words) nounwind {
  %bits = call i64 @next_uint64(ptr %words)
  %top = lshr i64 %bits, 11
  %whole = sitofp i64 %top to double
  %uniform = fmul double %whole, 0x3CA0000000000000 ; 2^-53
  ret double %uniform
}

define i32 @next_uint32(ptr %words) nounwind {
  %flag_place = getelementptr i64, ptr %words, i64 4
  %rest_place = getelementptr i64, ptr %words, i64 5
  %flag = load i64, ptr %flag_place
  %has_rest = trunc i64 %flag to i1
  br i1 %has_rest, label %take_rest, label %draw
take_rest:
  store i64 0, ptr %flag_place
  %rest = load i64, ptr %rest_place
  %high_half = trunc i64 %rest to i32
  ret i32 %high_half
draw:
  %bits = call i64 @next_uint64(ptr %words)
  %new_rest = lshr i64 %bits, 32
  store i64 1, ptr %flag_place
  store i64 %new_rest, ptr %rest_place
  %low_half = trunc i64 %bits to i32
  ret i32 %low_half
}

define void @go_to_place(ptr %words, i64 %place) nounwind {
  %second = getelementptr i64, ptr %words, i64 2
  %increment = load i128, ptr %second, align 8
  %factor = zext i64 %place to i128
  %state = mul i128 %increment, %factor
  store i128 %state, ptr %words, align 8
  %flag_place = getelementptr i64, ptr %words, i64 4
  store i64 0, ptr %flag_place
  ret void
}

declare i64 @llvm.fshr.i64(i64, i64, i64)
"""
DECLARATIONS = (
    "declare i64 @next_uint64(ptr)",
    "declare double @next_double(ptr)",
    "declare i32 @next_uint32(ptr)",
    "declare void @go_to_place(ptr, i64)",
)


def generator_words(rng: np.random.Generator) -> tuple[int, ...]:
    """Return a generator's state as a kernel holds it."""
    state = rng.bit_generator.state
    state_high, state_low = divmod(state["state"]["state"], _WORD)
    increment_high, increment_low = divmod(state["state"]["inc"], _WORD)
    return state_low, state_high, increment_low, increment_high, state["has_uint32"], state["uinteger"]


def set_generator(rng: np.random.Generator, words: Sequence[int]) -> None:
    """Give a generator the state that a kernel has left."""
    state_low, state_high, increment_low, increment_high, has_rest, rest = words
    rng.bit_generator.state = {
        "bit_generator": "PCG64",
        "state": {"state": state_high * _WORD + state_low, "inc": increment_high * _WORD + increment_low},
        "has_uint32": has_rest,
        "uinteger": rest,
    }


def go_to_place(rng: np.random.Generator, place: int) -> None:
    """Move a generator to one of many far-apart places in its sequence, whatever it has drawn so far.

    Its numbers then depend only on its seed and on `place`. This can be compiled.
    """
    state = dict(rng.bit_generator.state)
    increment = state["state"]["inc"]  # which the seed chose, and which never changes
    state["state"] = {"state": increment * int(place) % _WORD**2, "inc": increment}
    state["has_uint32"] = 0
    rng.bit_generator.state = state
