_target_: rlrun.tasks.cartpole.cartpole
label: CartPole
tiles: 4
ranges: [[-2.4, 2.4], [-3, 3], [-0.21, 0.21], [-3.5, 3.5]]
protocol:
  runs: 5
  episodes: 400
  metrics: [return, evaluation_return]
  action_values:
    target: sarsa
    alpha: 0.1
  target=sarsa:
    target.n: 8
  network=mlp:
    steps: 100000
    alpha: 0.0003
    action_values: {exploration: epsilon_greedy, target: one_step_q}
    target=sarsa: {target.n: 1}
