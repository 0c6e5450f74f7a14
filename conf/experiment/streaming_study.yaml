title: Streaming, continuing tasks and a time series
about: >-
  Stream Q(λ) (Elsayed, Vasan and Mahmood, arXiv 2410.14606) against DQN and plain online Q(λ) on CartPole, Differential
  Q-learning and Sarsa on access control (Sutton and Barto, Example 10.2), and prediction on the generated series.

shared:
  select: final
  fresh_runs: 0

sweeps:
  # All three agents have the same layers and the same fall of ε. The two others each get a choice of step sizes.
  - &stream
    task: cartpole
    network: mlp
    learner: stream_td
    runs: 20
    steps: 500000
    final_share: 0.1
    metrics: [return]
    network.hidden: [32, 32]
    exploration.epsilon: 1
    exploration.final_epsilon: 0.01
    exploration.decay_steps: 25000
  - {<<: *stream, learner: td, runs: 8, alpha: [0.00001, 0.00003, 0.0001, 0.0003, 0.001], agent.replay: 1}
  - <<: *stream
    learner: td
    runs: 10
    lmbda: 0.8
    step_rule: constant
    alpha: [0.00003, 0.0001, 0.0003, 0.001]
    agent: {replay: 0, batch: null, warmup: 0, target_period: 0}
  # Stream Q's first tenth, and its third.
  - {<<: *stream, steps: 50000, final_share: 1}
  - {<<: *stream, steps: 150000, final_share: 0.3333}

  - task: access_control
    learner: differential_td
    target: [one_step_q, sarsa]
    every: 10000
    metrics: [reward_rate, average_reward]

  # A point of the curve spans one period of the slow wave.
  - {task: series, learner: td, lmbda: 0.8, alpha: 2**-16..2**-6, every: 211, final_share: 0.2}
  - {task: series, network: mlp, learner: stream_td, runs: 10, every: 211, final_share: 0.2}

figures:
  cartpole:
    kind: curves
    where: {task: cartpole, steps: 500000}
    title: Stream Q(λ), online Q(λ) with a constant step, and DQN with Adam, on CartPole
    panels: [task]
    lines: [learner, step_rule]
    colors: ["#B2182B", "#EE7733", "#0077BB"]
    ylim: [0, 510]
  access_control: &rate
    kind: curves
    where: {task: access_control}
    metric: reward_rate
    levels: true
    colors: ["#0077BB", "#EE7733"]
  learned_rate: {<<: *rate, metric: average_reward, ylabel: Learned reward per step}
  series:
    kind: curves
    where: {task: series}
    title: Linear TD, and Stream TD on a network
    panels: [task]
    lines: [learner]
    levels: true
    yscale: log
  predictions:
    kind: predictions
    where: {task: series}

checks:
  - name: Stream Q on CartPole
    source: simulated
    score: final
    where: {task: cartpole, learner: stream_td}
    each:
      - {name: first tenth, where: {steps: 50000}, expected: [77, 129]}
      - {name: median run's third tenth, where: {steps: 150000}, statistic: median, at_least: 495}
      - {name: median run's last tenth, where: {steps: 500000}, statistic: median, at_least: 485}
  - name: Access control
    source: simulated
    score: final
    runs: 20
    precision: 0.0005
    each:
      - {name: Q-learning earns, where: {task: access_control, target: one_step_q}, metric: reward_rate, expected: 2.633, sd: 0.021}
      - {name: Q-learning's r̄, where: {task: access_control, target: one_step_q}, metric: average_reward, expected: 2.744, sd: 0.019}
      - {name: Sarsa earns, where: {task: access_control, target: sarsa}, metric: reward_rate, expected: 2.638, sd: 0.018}
      - {name: Sarsa's r̄, where: {task: access_control, target: sarsa}, metric: average_reward, expected: 2.640, sd: 0.018}
  # The signal is a sum of three waves, so these two errors have closed forms.
  - name: Series
    source: exact
    each:
      - {name: the forecast's error, where: {task: series, learner: td}, level: forecast, expected: 7.371, precision: 0.005}
      - {name: Stream TD ends below the least linear error, where: {task: series, learner: stream_td}, score: final, at_most: 0.889}
