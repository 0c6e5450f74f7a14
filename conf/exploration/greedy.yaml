_target_: rlrun.exploration.rules.greedy
label: greedy
modes: [action_values]
