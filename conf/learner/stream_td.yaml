update: rlrun.learners.streaming.stream_td
label: Stream TD
color: "#B2182B"
modes: [prediction, action_values]
alpha: 1
lmbda: 0.8
kappa: 2

protocol:
  target=sarsa: {target.n: 1}  # a trace needs single steps
  network=mlp:  # as in the paper, and in place of DQN's defaults
    alpha: 1
    step_rule: constant
    network.hidden: [32, 32]
    network.activation: leaky_relu
    network.layer_norm: true
    network.init: sparse
    network.normalize: true
    agent.scale_rewards: true
    prediction:
      network.hidden: [128, 128]
    action_values:
      steps: 500000
      exploration: epsilon_greedy
      target: one_step_q
      agent: {replay: 0, batch: null, warmup: 0, target_period: 0}
      exploration=epsilon_greedy:
        exploration.epsilon: 1
        exploration.final_epsilon: 0.01
        exploration.decay_steps: 25000
