update: rlrun.learners.gem.gemetd
label: GEM-ETD
color: "#D55E00"
modes: [prediction, action_values]
prefers: prediction
step_sizes: {w: [alpha], u: [gem_alpha], k: [gem_alpha]}
alpha: 2**-5
gem_alpha: 2**-8
gem_beta: 0.1
action_values:
  update: rlrun.learners.emphatic_control.gemetd
  gem_alpha: 2**-5
  gem_beta: 0
  cap: 1
