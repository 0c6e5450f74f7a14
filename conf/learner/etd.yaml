update: rlrun.learners.emphatic.etd
label: ETD
color: "#009E73"
modes: [prediction, action_values]
prefers: prediction
alpha: 2**-8
lmbda: 0
action_values:
  update: rlrun.learners.emphatic_control.etd
  cap: 1
