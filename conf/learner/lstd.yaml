update: rlrun.learners.least_squares.lstd
label: LSTD
lmbda: 0
