update: rlrun.learners.gradient.tdrc
label: TDRC
color: "#882255"
modes: [prediction, action_values]
step_sizes: {w: [alpha], v: [alpha, eta]}
alpha: 2**-6
lmbda: 0
eta: 1
tdrc_beta: 1
