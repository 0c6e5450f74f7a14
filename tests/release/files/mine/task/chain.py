import numpy as np

import rlrun


def chain(length: int = 4):
    transitions, rewards = np.zeros((length, 2, length)), np.zeros((length, 2))
    for state in range(length - 1):
        transitions[state, 0, state + 1] = transitions[state, 1, 0] = 1
    rewards[length - 2, 0] = 1
    return rlrun.MDP(transitions, rewards, gamma=0.9, start=np.eye(length)[0], terminal=[length - 1]).build()
