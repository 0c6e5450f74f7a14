update: rlrun.learners.td.td
label: TD
color: "#0072B2"
modes: [prediction, action_values]
alpha: 2**-5
lmbda: 0
