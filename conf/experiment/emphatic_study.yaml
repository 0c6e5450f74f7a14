title: Emphasis in prediction and control
about: >-
  GEM with features of its own, the other emphatic learners and their baselines, emphasis on action values, off-policy
  actor-critics, and prediction on a simulator. The expected numbers come from a separate simulation.

shared:
  fresh_runs: 0

sweeps:
  # GEM with and without features of its own.
  - &collision {task: collision, runs: 200, alpha: 2**-12..2**-3, metrics: [rmsve], learner: [td, etd]}
  - {<<: *collision, learner: gemetd}
  - {<<: *collision, learner: gemetd, task.emphasis_features: tabular, gem_alpha: 2**-3..2**-2}
  # The other prediction learners.
  - {<<: *collision, learner: truncated_etd, truncation: [1, 2, 4]}
  - {<<: *collision, learner: [td, netd], target: n_step, target.n: [2, 4]}
  - {<<: *collision, learner: [residual_gradient, true_online_etd]}
  - {<<: *collision, learner: [gemetd_lambda, xetd], task.emphasis_features: tabular}
  - {<<: *collision, learner: etd, step_rule: [adam, rmsprop, decay]}
  - task: baird
    task.pi_dashed: 0.1
    learner: truncated_etd
    truncation: [0, 2]
    alpha: 0.1*2**-9
    runs: 30
    steps: 500000
    metrics: [rmsve]
  # Prediction on a simulator.
  - {task: mountain_car_prediction, runs: 10, learner: td, alpha: 0.25}
  - {task: mountain_car_prediction, runs: 10, learner: etd, alpha: 2**-8}
  - {task: mountain_car_prediction, runs: 10, learner: td, alpha: 0.25, task.behavior_epsilon: 0}
  - {task: mountain_car_prediction, runs: 10, learner: etd, alpha: 2**-6, task.behavior_epsilon: 0}
  # Action values.
  - {task: baird_control, runs: 30, learner: [td, gemetd, gemrc]}
  - {task: baird_control, runs: 30, learner: etd, cap: [0, 1]}
  - {task: baird_control, runs: 30, learner: truncated_etd, truncation: 2}
  - {task: baird_control, runs: 30, learner: gemrc, task.emphasis_features: tabular}
  - &cliff {task: cliff, runs: 100, episodes: [100, 500], every: 5, final_share: 0.2, metrics: [return]}
  - {<<: *cliff, learner: [gemetd, gemrc]}
  - {<<: *cliff, learner: truncated_etd, truncation: 2, alpha: 0.25, cap: 0}
  - {<<: *cliff, learner: etd, alpha: 0.125, cap: [0, 1]}
  # Actors, and four ways to make COF-PAC fail.
  - &three {task: three_state, runs: 50, learner: [offpac, cofpac]}
  - {<<: *three, learner: ace, lambda_a: [0.25, 1]}
  - {<<: *three, learner: cofpac, task.emphasis_features: aliased}
  - {<<: *three, learner: cofpac, gem_beta: 0.03, critic_beta: 0.03}
  - {<<: *three, learner: cofpac, actor_alpha: 0.1}
  - {<<: *three, learner: [ace, cofpac], agent.initial_policy: [0.5, 0.5]}

figures:
  own_features:
    kind: curves
    where: &gem {task: collision, learner: [td, etd, gemetd], target: one_step, step_rule: constant}
    panels: []
    lines: [learner, task.emphasis_features]
  own_features_step_sizes: {kind: sensitivity, where: *gem, panels: [], lines: [learner, task.emphasis_features]}
  learned_emphasis: {kind: emphasis, where: {task: collision, learner: gemetd}, panels: [task.emphasis_features]}
  truncation:
    kind: sensitivity
    where: {task: collision, learner: [td, etd, truncated_etd], target: one_step, step_rule: constant}
    panels: []
    lines: [learner, truncation]
  n_step:
    kind: sensitivity
    where: {task: collision, target: n_step}
    panels: [target.n]
  other_learners:
    kind: sensitivity
    where:
      task: collision
      learner: [td, etd, true_online_etd, residual_gradient, gemetd_lambda, xetd]
      target: one_step
      step_rule: constant
    panels: []
    lines: [learner, task.emphasis_features]
  step_rules: {kind: sensitivity, where: {task: collision, learner: etd}, panels: [], lines: [step_rule]}
  baird: {kind: curves, where: {task: baird}, lines: [truncation], yscale: log, band: none}
  mountain_car: {kind: curves, where: {task: mountain_car_prediction}, panels: [task.behavior_epsilon]}
  baird_control:
    kind: curves
    where: {task: baird_control}
    panels: []
    lines: [learner, cap, task.emphasis_features]
    yscale: log
    band: none
  cliff:
    kind: curves
    where: {task: cliff, episodes: 500}
    lines: [learner, cap]
    ylim: [-120, 0]
  three_state:
    kind: curves
    where:
      - {learner: [offpac, ace], agent.initial_policy: &usual "[0.9, 0.1]"}
      - &cofpac {learner: cofpac, task.emphasis_features: tabular, gem_beta: 0, actor_alpha: 0.01, agent.initial_policy: *usual}
    panels: []
    lines: [learner, lambda_a]
  cofpac_failures:
    kind: curves
    where: {learner: cofpac}
    panels: []
    lines: [task.emphasis_features, gem_beta, actor_alpha, agent.initial_policy]

checks:
  - name: Collision
    source: simulated
    runs: 200
    precision: 0.0005
    where: {task: collision, target: one_step, step_rule: constant, alpha: 2**-8}
    each:
      - {name: TD, where: {learner: td, alpha: 2**-5}, expected: 0.329, sd: 0.159}
      - {name: ETD, where: {learner: etd}, expected: 0.123, sd: 0.046}
      - name: GEM-ETD with a tabular emphasis
        where: {learner: gemetd, task.emphasis_features: tabular}
        each:
          - {name: defaults, where: {alpha: 2**-7, gem_alpha: 2**-3}, expected: 0.149, sd: 0.045}
          - {name: tuned, where: {gem_alpha: 2**-2}, expected: 0.140, sd: 0.042}
          - {name: less TD, where: {gem_alpha: 2**-2}, beats: {learner: td, target: one_step, task.emphasis_features: null}}
      - {name: residual gradient, where: {learner: residual_gradient, alpha: 2**-5}, expected: 0.120, sd: 0.03}
      - name: truncated ETD
        runs: 50
        where: {learner: truncated_etd}
        each:
          - {name: n = 1, where: {truncation: 1}, expected: 0.265}
          - {name: n = 2, where: {truncation: 2}, expected: 0.181}
          - {name: n = 4, where: {truncation: 4}, expected: 0.132}
      - where: {target: n_step}
        each:
          - {name: "NETD, n = 2", where: {learner: netd, target.n: 2}, expected: 0.109, sd: 0.038}
          - {name: "NETD, n = 4", where: {learner: netd, target.n: 4}, expected: 0.097, sd: 0.030}
          - {name: "n-step TD, n = 2", where: {learner: td, target.n: 2}, expected: 0.226}
          - {name: "n-step TD, n = 4", where: {learner: td, target.n: 4}, expected: 0.135}
  # The sources give the norm of the values, which is √7 or √14 times the RMSVE.
  - name: Baird, truncated ETD
    source: simulated
    runs: 30
    where: {task: baird}
    each:
      - {name: n = 0, where: {truncation: 0}, diverged: 30}
      - {name: n = 2 at the end, where: {truncation: 2}, at: 500000, expected: 3.63e-7, sd: 1.25e-7}
  - name: Baird in control
    source: simulated
    runs: 30
    where: {task: baird_control}
    each:
      - {name: Q-learning, where: {learner: td}, diverged: 30}
      - {name: F, where: {learner: etd, cap: 0}, diverged: 30}
      - {name: GEM-ETD, where: {learner: gemetd}, diverged: 30}
      - at: 500000
        each:
          - {name: truncated F, where: {learner: truncated_etd}, at_most: 2.7e-14}
          - {name: capped F, where: {learner: etd, cap: 1}, expected: 2.14e-9, precision: 1.3e-10}
          - {name: GEM-RC, where: {learner: gemrc, task.emphasis_features: null}, expected: 0.00561, sd: 0.0011, precision: 0.00013}
          - {name: GEM-RC with a tabular emphasis, where: {learner: gemrc, task.emphasis_features: tabular}, expected: 4.0e-8, precision: 1.3e-9}
  - source: simulated
    runs: 100
    precision: 0.05
    where: {task: cliff}
    each:
      - name: Cliff, first 100
        where: {episodes: 100}
        each:
          - {name: Q-learning, where: {learner: td}, expected: -79.2, sd: 6.9}
          - {name: GEM-ETD, where: {learner: gemetd}, expected: -79.2, sd: 6.9}
          - {name: GEM-RC, where: {learner: gemrc}, expected: -79.2, sd: 6.9}
          - {name: truncated F, where: {learner: truncated_etd}, expected: -74.7, sd: 6.7}
          - {name: capped F, where: {learner: etd, cap: 1}, expected: -75.6, sd: 7.1}
      - name: Cliff, episodes 401 to 500
        where: {episodes: 500}
        score: final
        each:
          - {name: Q-learning, where: {learner: td}, expected: -49.2, sd: 6.5}
          - {name: GEM-ETD, where: {learner: gemetd}, expected: -49.2, sd: 6.5}
          - {name: GEM-RC, where: {learner: gemrc}, expected: -49.2, sd: 6.5}
          - {name: truncated F, where: {learner: truncated_etd}, expected: -49.6}
          - {name: capped F, where: {learner: etd, cap: 1}, expected: -49.8}
          - {name: F, where: {learner: etd, cap: 0}, diverged: 100}
  - name: Three states
    source: simulated
    runs: 200
    precision: 0.00005
    score: final
    where: {task: three_state, agent.initial_policy: *usual}
    each:
      - {name: Off-PAC, where: {learner: offpac}, expected: 0.8645, sd: 0.0007}
      - {name: ACE at λ_a = 0.25, where: {learner: ace, lambda_a: 0.25}, expected: 1.2403, sd: 0.0006}
      - {name: ACE, where: {learner: ace, lambda_a: 1}, expected: 1.2475, sd: 0.0001}
      - {name: COF-PAC, where: *cofpac, expected: 1.2474, sd: 0.0002}
      - name: COF-PAC's median
        where: *cofpac
        statistic: median
        each:
          - {name: shared features, where: {task.emphasis_features: aliased}, expected: 0.87, precision: 0.005}
          - {name: with a ridge, where: {gem_beta: 0.03}, expected: 0.87, precision: 0.005}
          # Halfway between the semi-gradient's fixed point and the optimum.
          - {name: equal step sizes, where: {actor_alpha: 0.1}, at_most: 1.0625}
          - {name: uniform start, where: {agent.initial_policy: "[0.5, 0.5]"}, at_most: 1.0625}
  # The error here is mostly that of each side's sample of 1,000 states (docs/prediction.md). `se` holds both sides',
  # and for an area it is interpolated between those of the start and the end.
  - name: Mountain Car
    source: simulated
    where: {task: mountain_car_prediction, task.behavior_epsilon: 0.1, learner: td}
    precision: 0.05
    each:
      - {name: error at the start, at: 0, expected: 47.7, se: 0.8}
      - {name: TD's area, expected: 14.2, se: 0.35}
      - {name: TD's final error, score: final, expected: 6.6, se: 0.25}
      - {name: on-policy ETD's area, where: {learner: etd, task.behavior_epsilon: 0}, expected: 12.1, se: 0.35}
