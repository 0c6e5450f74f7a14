update: rlrun.learners.emphatic.netd
label: NETD
color: "#004488"
alpha: 2**-8
