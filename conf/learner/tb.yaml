update: rlrun.learners.cut_traces.tb
label: Tree Backup
color: "#44AA99"
modes: [prediction, action_values]
prefers: prediction
alpha: 2**-6
lmbda: 0.9
