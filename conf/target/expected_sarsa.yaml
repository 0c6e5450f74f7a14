_target_: rlrun.targets.action_values.expected_sarsa
label: Expected Sarsa
learns_about: behavior
