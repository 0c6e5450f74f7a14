update: rlrun.learners.true_online.true_online_td
label: True online TD
color: "#4477AA"
alpha: 2**-7
lmbda: 0.9
