update: by_ratio.py:by_ratio
modes: [prediction, action_values]
alpha: 0.1
