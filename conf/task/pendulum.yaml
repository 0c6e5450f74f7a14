_target_: rlrun.tasks.pendulum.pendulum
label: Pendulum
gamma: 0.95
tiles: 12
protocol:
  runs: 3
  episodes: 1500
  metrics: [evaluation_return, return]
  agent.evaluation_episodes: 10
  target.n: 1
  alpha: 0.5
  actor_alpha: 0.03
  exploration.noise: 0.5
  exploration.epsilon: 1
  exploration.final_epsilon: 0.1
  exploration.decay_episodes: 1000
  exploration=ou_noise:
    exploration.noise: 0.2
  network=mlp:
    continuous_actor: {learner: cacla}
    actor_alpha: 0.0001
