update: rlrun.learners.gem.gemetd_compat
label: GEM-ETD (compat)
color: "#661100"
refuses: [several_policies, n_step]
step_sizes: {}
alpha: 2**-9
gem_alpha: 0.1
gem_beta: 0.1
