_target_: rlrun.targets.rules.double_q
label: Double Q
modes: [action_values]
