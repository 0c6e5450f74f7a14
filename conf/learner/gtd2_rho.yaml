update: rlrun.learners.gradient.gtd2_rho
label: GTD2 (ρ on both terms)
color: "#EE99AA"
step_sizes: {w: [alpha], v: [alpha, eta]}
alpha: 2**-5
eta: 1
