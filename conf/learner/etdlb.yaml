update: rlrun.learners.emphatic.etdlb
label: ETD(λ, β)
color: "#999933"
modes: [prediction, action_values]
prefers: prediction
ranges: {beta: [0, 1]}
alpha: 2**-8
lmbda: 0
beta: 0.8
action_values:
  update: rlrun.learners.emphatic_control.etdlb
  cap: 1
