_target_: rlrun.targets.rules.expected_sarsa
label: Expected Sarsa
modes: [action_values]
