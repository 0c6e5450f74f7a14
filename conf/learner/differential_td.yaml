update: rlrun.learners.differential.differential_td
label: Differential TD
color: "#BB5566"
modes: [prediction, action_values]
refuses: [n_step]  # it takes the average reward off once, and not once for each step
alpha: 2**-5
eta: 0.125

protocol:
  network=mlp: {eta: 32}  # a network's values move much faster than its small alpha says, and the rate must keep up
