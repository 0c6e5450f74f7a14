_target_: rlrun.tasks.short_corridor.short_corridor
label: Short corridor
protocol:
  runs: 100
  episodes: 1000
  task.max_steps: 1000
  metrics: [return, policy_value]
  action_values:
    target: sarsa
    alpha: 0.01
  discrete_actor:
    # The states look alike, so a bootstrapped value says nothing of where the agent is. Use whole returns.
    target.n: 1000
    alpha: 2**-6
    actor_alpha: 2**-10
    agent.initial_policy: [0.95, 0.05]
