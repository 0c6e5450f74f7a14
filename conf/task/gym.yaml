_target_: rlrun.tasks.gym.gym
label: Gymnasium
id: null
protocol:
  runs: 5
  prediction:
    steps: 100000
  action_values:
    episodes: 500
    alpha: 0.25
  discrete_actor:
    episodes: 500
  continuous_actor:
    episodes: 200
  learner=gemetd:
    alpha: 2**-7
    gem_alpha: 2**-5
    gem_beta: 0
