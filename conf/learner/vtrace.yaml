update: rlrun.learners.cut_traces.vtrace
label: V-trace
color: "#AA4499"
modes: [prediction, action_values]
prefers: prediction
alpha: 2**-6
lmbda: 0.9
