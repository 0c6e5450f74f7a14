_target_: rlrun.tasks.chains.random_walk
label: Seven states
size: 7
pi_right: 0.7
