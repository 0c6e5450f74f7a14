_target_: rlrun.exploration.rules.softmax
label: softmax
modes: [action_values]
