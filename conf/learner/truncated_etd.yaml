update: rlrun.learners.emphatic.truncated_etd
label: Truncated ETD
color: "#77AADD"
modes: [prediction, action_values]
prefers: prediction
alpha: 2**-8
truncation: 4
action_values:
  update: rlrun.learners.emphatic_control.truncated_etd
  cap: 1
