update: rlrun.learners.gradient.gtd2_rho
label: ρ-GTD2
color: "#EE99AA"
step_sizes: {w: [alpha], v: [alpha, eta]}
alpha: 2**-5
eta: 1
