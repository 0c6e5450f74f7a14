update: rlrun.learners.least_squares.lsetd
label: LSETD
color: "#777777"
ranges: {beta: [0, 1]}
lmbda: 0
beta: 0.9
