_target_: rlrun.targets.rules.n_step_q
label: n-step Q
modes: [action_values]
