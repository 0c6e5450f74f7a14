_target_: rlrun.tasks.deep_sea.deep_sea
label: DeepSea
size: 10
protocol:
  runs: 20
  episodes: 1000
  metrics: [return, episodes_to_solve, off_diagonal, evaluation_return]
  action_values:
    exploration: bootstrapped
    alpha: 1
    agent.replay: 8
