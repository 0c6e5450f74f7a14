update: rlrun.learners.gradient.gtd2
label: GTD2
color: "#CC79A7"
step_sizes: {w: [alpha], v: [alpha, eta]}
alpha: 2**-5
lmbda: 0
eta: 1
