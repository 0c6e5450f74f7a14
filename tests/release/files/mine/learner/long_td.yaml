update: rlrun.learners.td.td
label: Long TD
modes: [prediction, action_values]
alpha: 0.02
lmbda: 0.7
