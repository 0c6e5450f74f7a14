_target_: rlrun.tasks.gym.gym
label: FrozenLake
id: FrozenLake-v1
protocol:
  runs: 30
  prediction:
    steps: 100000
    learner: td
  action_values:
    episodes: 20000
    metrics: [greedy_value, return, rmsve]
    alpha: 0.05
  discrete_actor:
    episodes: 20000
  exploration=epsilon_greedy:
    exploration.epsilon: 1
    exploration.final_epsilon: 0.1
    exploration.decay_episodes: 10000
