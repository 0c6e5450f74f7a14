"""How many multiply-adds one core can do, when nothing else holds it up."""

import ctypes
import time

import numpy as np

from rlrun.compiler.graph.emit import INDEX, Emitter
from rlrun.compiler.machine import kernel_address, simd_width

CHAINS, DEPTH, ROUNDS = 12, 32, 200_000


def _kernel_text():
    emitter, width = Emitter(addresses=1), simd_width()
    half = emitter.constant(0.5, width)
    with emitter.loop(INDEX(0), emitter.count, 1):
        pointers = [emitter.pointer(0, chain * width) for chain in range(CHAINS)]
        values = [emitter.load(pointer, width) for pointer in pointers]
        for _ in range(DEPTH):
            values = [emitter.intrinsic("fmuladd", value, half, half) for value in values]
        for value, pointer in zip(values, pointers, strict=True):
            emitter.store(value, pointer)
    return emitter.finish()


def multiply_adds_per_second():
    text, memory = _kernel_text(), np.ones(CHAINS * simd_width())
    kernel = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(kernel_address(text, lambda: text))
    seconds = []
    for _ in range(10):
        start = time.thread_time()
        kernel(memory.ctypes.data, ROUNDS)
        seconds.append(time.thread_time() - start)
    return memory.size * DEPTH * ROUNDS / min(seconds)
