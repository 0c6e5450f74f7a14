update: rlrun.learners.gradient.htd
label: HTD
color: "#56B4E9"
step_sizes: {w: [alpha], v: [alpha, eta]}
alpha: 2**-6
lmbda: 0
eta: 2**-4
