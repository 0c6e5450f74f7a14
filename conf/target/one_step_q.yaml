_target_: rlrun.targets.rules.one_step_q
label: Q-learning
modes: [action_values]
