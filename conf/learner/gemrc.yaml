update: rlrun.learners.gem.gemrc
label: GEM-RC
color: "#6A3D9A"
modes: [prediction, action_values]
prefers: action_values  # on a task that is for both, target=one_step asks for prediction
step_sizes: {w: [alpha], u: [gem_alpha], k: [gem_alpha]}
alpha: 2**-5
gem_alpha: 2**-5
tdrc_beta: 1
action_values:
  update: rlrun.learners.emphatic_control.gemrc
  cap: 1
