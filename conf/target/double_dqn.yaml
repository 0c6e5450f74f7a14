_target_: rlrun.targets.action_values.double_dqn
label: Double DQN
