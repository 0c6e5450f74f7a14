_target_: rlrun.tasks.gym.gym
label: Taxi
id: Taxi-v4
protocol:
  runs: 10
  prediction:
    steps: 1000000
    measure_every: 1000
    learner: td
  action_values:
    episodes: 20000
    metrics: [return, greedy_value, length]
    alpha: 0.5
  discrete_actor:
    episodes: 20000
