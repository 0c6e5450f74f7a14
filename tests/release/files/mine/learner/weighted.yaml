update: weighted.py:weighted
label: Weighted TD
modes: [prediction, action_values]
alpha: 0.125
cap: 1.5
