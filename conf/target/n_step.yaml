_target_: rlrun.targets.rules.n_step
label: n-step
modes: [prediction]
