update: rlrun.learners.emphatic_control.gemrc
label: GEM-RC
color: "#6A3D9A"
modes: [action_values]
step_sizes: {w: [alpha], u: [gem_alpha], k: [gem_alpha]}
alpha: 2**-5
gem_alpha: 2**-5
tdrc_beta: 1
cap: 1
