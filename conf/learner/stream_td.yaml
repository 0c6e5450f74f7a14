update: rlrun.learners.streaming.stream_td
label: Stream TD
color: "#B2182B"
modes: [prediction, action_values]
alpha: 1
lmbda: 0.8
kappa: 2
