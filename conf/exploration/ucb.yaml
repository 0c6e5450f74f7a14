_target_: rlrun.exploration.ucb.ucb
label: UCB
scheduled: [c]
evaluation_epsilon: 0
