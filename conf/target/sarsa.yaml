_target_: rlrun.targets.rules.sarsa
label: Sarsa
modes: [action_values]
