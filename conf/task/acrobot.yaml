_target_: rlrun.tasks.acrobot.acrobot
label: Acrobot
tiles: 4
protocol:
  runs: 10
  episodes: 500
  metrics: [return, evaluation_return]
  action_values:
    exploration: greedy
    target: sarsa
    alpha: 0.25
  target=sarsa:
    target.n: 8
  network=mlp:
    steps: 100000
    action_values: {exploration: epsilon_greedy, target: one_step_q}
    target=sarsa: {target.n: 1}
