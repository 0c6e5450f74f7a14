update: rlrun.learners.cut_traces.tb
label: Tree Backup
alpha: 2**-6
lmbda: 0.9
