_target_: rlrun.targets.action_values.one_step_q
label: Q-learning
