update: rlrun.learners.emphatic.etd
label: ETD
alpha: 2**-8
lmbda: 0
