"""A generator's uniform numbers, made inside the compiled loop, which then need not save its registers for a call."""

import sys

import numpy as np

from rlrun.compiler.python.markers import call_inline

# PCG64, as NumPy documents it: a 128-bit linear congruential step, and the output function XSL RR. O'Neill, 2014.
_NEXT_UNIFORM = """
define void @"kernel"(ptr %generator, ptr %out) nounwind {
  %old = load i128, ptr %generator, align 8
  %second = getelementptr i128, ptr %generator, i64 1
  %increment = load i128, ptr %second, align 8
  %product = mul i128 %old, 47026247687942121848144207491837523525
  %state = add i128 %product, %increment
  store i128 %state, ptr %generator, align 8
  %shifted = lshr i128 %state, 64
  %high = trunc i128 %shifted to i64
  %low = trunc i128 %state to i64
  %folded = xor i64 %high, %low
  %rotation = lshr i64 %high, 58
  %bits = call i64 @llvm.fshr.i64(i64 %folded, i64 %folded, i64 %rotation)
  %top = lshr i64 %bits, 11
  %whole = sitofp i64 %top to double
  %uniform = fmul double %whole, 0x3CA0000000000000 ; 2^-53
  store double %uniform, ptr %out
  ret void
}
declare i64 @llvm.fshr.i64(i64, i64, i64)
"""


class Uniforms:
    """Takes the place of a generator of which nothing but `random()` is asked, and gives the same numbers."""

    def __init__(self, generator: np.random.Generator) -> None:
        numbers = generator.bit_generator.state["state"]
        state = numbers["state"].to_bytes(16, sys.byteorder)
        increment = numbers["inc"].to_bytes(16, sys.byteorder)
        self.state = np.frombuffer(bytearray(state + increment))

    def random(self) -> float:
        """Draw a number from 0 up to, but not including, 1."""
        out = np.empty(1)
        call_inline(_NEXT_UNIFORM, self.state, out)
        return out[0]
