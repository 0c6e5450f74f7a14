_target_: rlrun.tasks.random_mdp.random_mdp
label: Random MDP
states: 30
actions: 3
branching: 3
feature_count: null
seed: 0
protocol:
  runs: 30
  prediction:
    steps: 20000
  action_values:
    alpha: 0.1
  discrete_actor:
    episodes: 1000
  learner=gemetd:
    prediction: {alpha: 2**-6, gem_alpha: 2**-2, gem_beta: 0.001}
