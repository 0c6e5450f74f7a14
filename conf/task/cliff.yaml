_target_: rlrun.tasks.cliff.cliff
label: Cliff walking
protocol:
  runs: 100
  episodes: 500
  action_values:
    alpha: 0.5
    metrics: [return, length, evaluation_return, rmsve, greedy_value]
    agent.evaluation_steps: 100
  learner=gtd: {eta: 2**-10}  # with γ = 1, a faster v holds the agent in its steps against a wall
  learner=tdrc: {alpha: 0.25}
