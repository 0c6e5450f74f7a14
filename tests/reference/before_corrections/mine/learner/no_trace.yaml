update: own.py:no_trace
modes: [action_values]
alpha: 0.1
