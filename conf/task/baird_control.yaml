_target_: rlrun.tasks.baird.baird_control
label: Baird's counterexample in control
protocol:
  runs: 30
  steps: 500000
  agent.evaluate_every: 2500
  agent.evaluation_steps: 20
  action_values:
    exploration: behavior
    metrics: [rmsve]
    alpha: 2**-8
  learner=gemrc:
    alpha: 2**-10
    task.emphasis_features=tabular: {gem_alpha: 2**-3}
  learner=truncated_etd: {alpha: 0.025, truncation: 2, cap: 0}
