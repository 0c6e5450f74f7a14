update: rlrun.learners.emphatic.etd
label: ETD
color: "#009E73"
alpha: 2**-8
lmbda: 0
