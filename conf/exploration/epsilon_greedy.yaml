_target_: rlrun.exploration.rules.epsilon_greedy
label: ε-greedy
modes: [prediction, action_values, continuous_actor]
