update: rlrun.learners.cut_traces.vtrace
label: V-trace
alpha: 2**-6
lmbda: 0.9
