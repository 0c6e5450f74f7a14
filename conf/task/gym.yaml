_target_: rlrun.tasks.gym.gym
label: Gymnasium
id: null
protocol:
  runs: 5
  prediction:
    steps: 100000
    learner: td  # a uniform behaviour seldom follows the optimal path, so the emphasis is huge there
  action_values:
    alpha: 0.25
  continuous_actor:
    episodes: 200
  learner=gemetd:
    prediction: {alpha: 2**-7, gem_alpha: 2**-5, gem_beta: 0}
