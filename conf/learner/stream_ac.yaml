update: rlrun.learners.streaming.stream_ac
label: Stream AC
color: "#8C510A"
modes: [discrete_actor, continuous_actor]
step_sizes: {w: [alpha], theta: [actor_alpha]}
alpha: 1
actor_alpha: 1
lmbda: 0.8
kappa: 2
actor_kappa: 3
entropy: 0.01
continuous_actor: {entropy: 0}  # there the exploration sets the noise

protocol:
  target=advantage: {target.n: 1}  # a trace needs single steps
  network=mlp:  # as for stream_td
    alpha: 1
    actor_alpha: 1
    step_rule: constant
    network.hidden: [32, 32]
    network.activation: leaky_relu
    network.layer_norm: true
    network.init: sparse
    network.normalize: true
    steps: 500000
    agent.scale_rewards: true
    continuous_actor:
      exploration=epsilon_greedy:  # every action is drawn from the Gaussian policy
        exploration: {epsilon: 1, final_epsilon: null, decay_episodes: null}
