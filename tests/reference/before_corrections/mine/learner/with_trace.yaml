update: own.py:with_trace
modes: [action_values]
alpha: 0.1
