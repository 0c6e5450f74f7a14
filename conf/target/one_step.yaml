_target_: rlrun.targets.state_values.n_step
label: one-step
modes: [prediction]
