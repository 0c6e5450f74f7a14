from rlrun.exploration import softmax_policy


def warm(q):
    return softmax_policy(q, 2.0)
