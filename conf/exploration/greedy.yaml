_target_: rlrun.exploration.epsilon_greedy.on_action_values
label: greedy
fixed: {epsilon: 0}
evaluation_epsilon: 0
