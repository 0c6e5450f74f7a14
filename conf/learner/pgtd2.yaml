update: rlrun.learners.gradient.pgtd2
label: Proximal GTD2
color: "#332288"
step_sizes: {w: [alpha], v: [alpha, eta]}
alpha: 2**-7
lmbda: 0
eta: 16
