# A multilayer perceptron in place of each of the learner's weight vectors.
label: MLP
hidden: [64, 64]
activation: relu
layer_norm: false
secondary: separate
init: uniform

# These replace a task's linear defaults. Its own section `network=mlp` can refine them.
protocol:
  runs: 5
  step_rule: adam
  alpha: 0.001
  actor_alpha: 0.001
  gem_alpha: 0.0001
  gem_beta: 0
  cap: 0  # it would bound the steps, in place of Adam
  prediction: {alpha: 0.0003}
  action_values:  # DQN
    agent.replay: 1
    agent.batch: 32
    agent.replay_capacity: 10000
    agent.warmup: 100
    agent.target_period: 100
  # These follow the gradient of their own bootstrap value, so they have no target network.
  learner=gtd: {agent.target_period: 0}
  learner=tdrc: {agent.target_period: 0, network.secondary: head}  # QRC
  # These need each step once and in order, so they learn online.
  target=sarsa: &online {agent.replay: 0, agent.batch: null, agent.warmup: 0, agent.target_period: 0}
  learner=etd: *online
  learner=etdlb: *online
  learner=truncated_etd: *online
  learner=ace: *online
