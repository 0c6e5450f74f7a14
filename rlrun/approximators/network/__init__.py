"""Multilayer perceptrons in place of a learner's weight vectors, with the learner's function unchanged.

What the loops use:

    backend.py       `NetworkBackend`: a learner on a kind of network, with its limits
    approximator.py  `Networks`: values and updates for one run
    parameters.py    The memory of its networks: starting values, and views of them
    slots.py         Forward passes that are kept, so that an update can reuse them
    inputs.py        What the networks read of a state

What a learner means for networks:

    combination.py     The rule that turns dot products into outputs, and vectors into gradients
    lift.py            That rule, applied to a learner's graph
    parameter_pass.py  Its vectors as graphs that work on each parameter, and the loops that those need
    architecture.py    One network's layers
    layout.py          The stages of an update, and where everything lies in memory

Machine code, each built on those below it:

    kernels.py       The two kinds of kernel: a forward pass, and a stage of an update
    stages.py        The new parameters, from the gradients
    stage_inputs.py  A stage's arguments, and the learner's numbers
    passes.py        The forward and the backward pass
    units.py         Activations and layer normalisation
    zeros.py         The terms of a product that a ReLU has made 0, to be skipped
    matrices.py      Matrix products in SIMD vectors

With engine=numpy, numpy_passes.py and numpy_update.py take the place of the kernels.
"""
