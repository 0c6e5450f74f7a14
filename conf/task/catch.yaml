_target_: rlrun.tasks.catch.catch
label: Catch
features: tabular  # no linear function of the board has the right values
protocol:
  runs: 20
  episodes: 2000
  metrics: [return, greedy_value]
  action_values:
    alpha: 0.5
