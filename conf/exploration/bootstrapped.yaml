_target_: rlrun.exploration.rules.bootstrapped
label: bootstrapped
modes: [action_values]
