_target_: rlrun.exploration.epsilon_greedy.epsilon_greedy
continuous: rlrun.exploration.epsilon_greedy.noisy_mean
label: ε-greedy
scheduled: [epsilon, noise]
evaluation_epsilon: 0
