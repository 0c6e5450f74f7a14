"""A learner's state on some features, for both loops.

An approximator holds one or more *weight sets*, each a whole state of the learner: one for each estimator of each
head. They are numbered from 0, and their target copies follow them. Every approximator has:

- `numbers`, the names of the transition's numbers that its learner reads.
- `update(weight_set, numbers, vectors)`, which applies the learner to one transition.
- `state(weight_set)`, a view that holds the learner's scalars at the offsets of its `layout`.
- `fields()`, which gives copies of the learner's fields.
- `weight_places(field)`, which says where in its `memory` a field's weights lie.

`Linear` and `Networks` also have `values(weight_set, state)`. These methods are compiled into the loops that call them.
"""
