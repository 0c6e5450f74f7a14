update: rlrun.learners.cut_traces.vtrace
label: V-trace
color: "#AA4499"
alpha: 2**-6
lmbda: 0.9
