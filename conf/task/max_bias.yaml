_target_: rlrun.tasks.max_bias.max_bias
label: Maximization bias
protocol:
  runs: 1000
  episodes: 300
  metrics: [left, return]
  alpha: 0.1
