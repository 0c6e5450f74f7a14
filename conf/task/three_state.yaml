_target_: rlrun.tasks.three_state.three_state
label: Three states
protocol:
  runs: 30
  episodes: 20000
  agent.evaluate_every: 200
  action_values:
    alpha: 0.1
  discrete_actor:
    learner: cofpac
    metrics: [objective]
    agent.initial_policy: [0.9, 0.1]
    task.critic_features: tabular
  learner=cofpac:
    task.emphasis_features: tabular
