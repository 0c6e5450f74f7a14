update: rlrun.learners.gem.gemetd_lambda
label: GEM-ETD(λ)
color: "#FF8844"
step_sizes: {w: [alpha], u: [gem_alpha], k: [gem_alpha]}
alpha: 2**-7
lmbda: 0.9
gem_alpha: 2**-8
gem_beta: 0.1
