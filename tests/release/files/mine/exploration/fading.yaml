defaults: [epsilon_greedy, _self_]
label: fading
modes: [prediction, action_values]
epsilon: 0.8
final_epsilon: 0.2
decay_steps: 150
