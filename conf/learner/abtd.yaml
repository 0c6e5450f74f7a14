update: rlrun.learners.cut_traces.abtd
label: ABTD
color: "#997700"
ranges: {zeta: [0, 1]}
alpha: 2**-6
zeta: 0.9
