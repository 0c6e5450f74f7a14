_target_: rlrun.exploration.rules.epsilon_greedy
label: fading
modes: [prediction, action_values]
epsilon: 0.8
final_epsilon: 0.2
decay_steps: 150
