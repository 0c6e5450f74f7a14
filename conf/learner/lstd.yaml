update: rlrun.learners.least_squares.lstd
label: LSTD
color: "#000000"
lmbda: 0
