update: rlrun.learners.td.td
label: TD
modes: [prediction, action_values]
alpha: 2**-5
lmbda: 0
