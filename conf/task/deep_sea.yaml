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
  network=mlp:  # as bsuite's Bootstrapped DQN, with a smaller batch
    episodes: 300
    network.hidden: [50, 50]
    network.init: truncated_normal
    exploration=bootstrapped: {exploration.prior_scale: 5}
    learner=td: {agent.target_period: 4}
