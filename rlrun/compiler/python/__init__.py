"""Compiles plain Python loops to machine code. docs/compiled-python.md says which Python that is.

How a function becomes machine code, when you call `compiled(function)(*arguments)`:

1. Each argument gets a *stand-in*, which takes its place while the code is written. Arrays, numbers and random
   generators are data, and stand for what the machine will hold. Everything else, such as a flag, a function, None
   or a `Constant`, is known in advance.
2. The compiler goes through the function's syntax tree, much as Python would run it. What is known in advance is
   worked out on the spot, so an `if` on a flag costs nothing. Work on data is written down as LLVM instructions.
3. A call is *inlined*: the compiler goes on inside the called function. So the result is one LLVM function, the
   *kernel*. Functions of Python and NumPy have no source to go into, and `library/` takes their place.
4. LLVM turns the text into machine code. That is used again by each later call whose arguments agree with these in
   all that was known in advance.

A user's function, and all that it calls, is *checked*: it gives Python's result, or raises. rlrun's own loops are
tested instead, and run without the checks.

The way in and out:

    calling.py         `compiled`: finds the machine code that fits some arguments, and runs it
    block.py           `Block`: the state of many runs of one function, to run in one call, to save and to restore
    translation.py     One function and its arguments to the text of a kernel
    inputs.py          Stand-ins for the arguments, and for what else the code reads from Python
    binding.py         Checks a later call's arguments, and packs their data for the kernel
    markers.py         What code can say to the compiler, such as `Constant`
    source.py          A function's syntax tree

What the compiler works with:

    values.py          The stand-ins, and `Value`. Read this first
    kinds.py           The types of numbers, in Python and in the machine
    joins.py           What a name stands for where paths meet, such as after an `if`
    variables.py       Room for a value that differs from path to path
    buffers.py         Room for new arrays
    advice.py          What to write in place of Python that is refused
    generators.py      Random numbers, made inside the kernel

The compiler is one class, `Compiler`, which is built up in layers. Each extends the one above it in this list:

    builder.py         Blocks of instructions, and the machine's own arithmetic
    arithmetic.py      Arithmetic as Python and NumPy do it, with their errors
    memory.py          Making, reading and writing arrays
    simd.py            Arithmetic on all the entries of a short vector at once
    sequences.py       Going through lists, ranges and the like
    indexing.py        `x[index]`
    attributes.py      `x.name`
    operators.py       `a + b`, `a in b`, and truth
    expressions.py     The syntax of expressions
    assignments.py     `=` and `+=`
    comprehensions.py  `[f(x) for x in v]`
    statements.py      `if`, `for`, `while`, `return` and `raise`
    inlining.py        Calls
"""
