"""How many multiply-adds one core can do, when nothing else holds it up."""

import ctypes
import time

import numpy as np

from rlrun.compiler.builder import FLOAT64, KernelBuilder, Type
from rlrun.compiler.machine import kernel_address, simd_width

CHAINS, DEPTH, ROUNDS = 12, 32, 200_000


def _kernel_text():
    builder = KernelBuilder(addresses=1)
    width = simd_width()
    half = builder.literal(0.5, Type(FLOAT64, width))
    with builder.loop(0, builder.count):
        pointers = [builder.address(0).offset(chain * width) for chain in range(CHAINS)]
        values = [pointer.load(width) for pointer in pointers]
        for _ in range(DEPTH):
            values = [builder.multiply_add(value, half, half) for value in values]
        for value, pointer in zip(values, pointers, strict=True):
            pointer.store(value)
    return builder.finish()


def multiply_adds_per_second():
    text, memory = _kernel_text(), np.ones(CHAINS * simd_width())
    kernel = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(kernel_address(text, lambda: text))
    seconds = []
    for _ in range(10):
        start = time.thread_time()
        kernel(memory.ctypes.data, ROUNDS)
        seconds.append(time.thread_time() - start)
    return memory.size * DEPTH * ROUNDS / min(seconds)
