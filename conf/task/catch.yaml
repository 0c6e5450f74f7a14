_target_: rlrun.tasks.catch.catch
label: Catch
features: tabular  # no linear function of the board has the right values
protocol:
  runs: 20
  episodes: 2000
  metrics: [return, greedy_value]
  action_values:
    alpha: 0.5
  network=mlp:  # as bsuite's DQN
    task.features: board
    runs: 10
    exploration=epsilon_greedy: {exploration.epsilon: 0.05}
    learner=actor_critic: {episodes: 5000, actor_alpha: 0.0003}
