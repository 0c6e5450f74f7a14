update: rlrun.learners.true_online.true_online_etd
label: True online ETD
color: "#228833"
alpha: 2**-8
lmbda: 0.9
