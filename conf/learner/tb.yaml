update: rlrun.learners.cut_traces.tb
label: Tree Backup
color: "#44AA99"
alpha: 2**-6
lmbda: 0.9
