update: rlrun.learners.gem.gemetd
label: GEM-ETD
color: "#D55E00"
step_sizes: {w: [alpha], u: [gem_alpha], k: [gem_alpha]}
alpha: 2**-5
gem_alpha: 2**-8
gem_beta: 0.1
