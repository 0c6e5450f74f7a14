# An ensemble with random priors. Osband, Aslanides and Cassirer, NeurIPS 2018.
_target_: rlrun.exploration.epsilon_greedy.on_action_values
label: bootstrapped
scheduled: [epsilon]
heads: 20
mask_probability: 1
prior_scale: 1
evaluation_epsilon: 0
