_target_: rlrun.targets.state_values.n_step
label: n-step
modes: [prediction]
n: 3
