_target_: rlrun.tasks.mountain_car_continuous.mountain_car_continuous
label: Continuous Mountain Car
protocol:
  runs: 5
  episodes: 100
  metrics: [evaluation_return, return, length]
  target.n: 1
  continuous_actor:
    learner: cacla
  alpha: 0.5
  actor_alpha: 0.02
  exploration.noise: 1
  exploration.epsilon: 1
  exploration.final_epsilon: 0.1
  exploration.decay_episodes: 50
  exploration=ou_noise:
    exploration.noise: 0.2
  network=mlp:
    network.layer_norm: true  # the velocity is tiny beside the position
    continuous_actor: {exploration: ou_noise}
    exploration=ou_noise: {exploration.noise: 0.4}
