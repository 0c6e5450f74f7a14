_target_: rlrun.tasks.mountain_car.mountain_car
label: Mountain Car
protocol:
  runs: 100
  episodes: 500
  metrics: [length, evaluation_return]
  agent.evaluation_steps: 1000
  action_values:
    exploration: greedy
    target: sarsa
    alpha: 0.5
