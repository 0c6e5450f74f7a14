"""Control: the closed loop, in which what an agent has learned decides what it sees next.

Start with loop.py, and go on to agent.py and then action_values.py or actor.py. trial.py builds their objects for one
setting, and training.py gives each of its runs a copy of their state.
"""
