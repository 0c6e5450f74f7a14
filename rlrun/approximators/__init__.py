"""A learner's state on some features, for both loops.

An approximator holds a state for each *member*: each head's estimators, and then their target copies. It has
`values(member, state)`, and `update(member, numbers, vectors)`, which applies the learner to one transition.
"""
