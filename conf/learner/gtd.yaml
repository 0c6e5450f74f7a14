update: rlrun.learners.gradient.gtd
label: GTD
color: "#E69F00"
modes: [prediction, action_values]
step_sizes: {w: [alpha], v: [alpha, eta]}
alpha: 2**-6
lmbda: 0
eta: 2**-4
