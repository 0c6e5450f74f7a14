_target_: rlrun.targets.action_values.double_q
label: Double Q
