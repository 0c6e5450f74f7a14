title: Gradient TD with regularised corrections
about: >-
  Ghiassian, Patterson, Garg, Gupta, White and White, arXiv 2007.00611: six learners on five small tasks, with constant
  and with Adagrad step sizes. A score is the mean RMSPBE over the run, at the learner's best setting. GTD is their TDC.

shared:
  runs: 200
  metrics: [rmspbe]
  measure_every: 10
  step_rule: [constant, adagrad]
  alpha: 2**-7..2**0
  lmbda: 0

sweeps:
  - {task: random_walk, task.features: &sets [tabular, inverted, dependent], learner: gtd2_rho, eta: 2**-6..2**6}
  - {task: random_walk, task.features: *sets, learner: [gtd, htd], eta: 2**0..2**6}
  - {task: random_walk, task.features: *sets, learner: [td, clipped_td, tdrc], eta: 1, tdrc_beta: 0.8}
  - {task: boyan, task.weighting: uniform, learner: gtd2_rho, eta: 2**-6..2**6}
  - {task: boyan, task.weighting: uniform, learner: [gtd, htd], eta: 2**0..2**6}
  - {task: boyan, task.weighting: uniform, learner: [td, clipped_td, tdrc], eta: 1, tdrc_beta: 0.8}
  - {task: baird, learner: gtd2_rho, eta: 2**-6..2**6}
  - {task: baird, learner: [gtd, htd], eta: 2**0..2**6}
  - {task: baird, learner: [td, clipped_td, tdrc], eta: 1, tdrc_beta: 0.8}

figures:
  bars_constant:
    kind: bars
    title: Constant step sizes
    where: {step_rule: constant}
    panels: [task, task.features]
    reference: {learner: tdrc}
  sensitivity_constant:
    kind: sensitivity
    title: Constant step sizes
    where: {step_rule: constant}
    panels: [task, task.features]
  bars_adagrad:
    kind: bars
    title: Adagrad
    where: {step_rule: adagrad}
    panels: [task, task.features]
    reference: {learner: tdrc}
  sensitivity_adagrad:
    kind: sensitivity
    title: Adagrad
    where: {step_rule: adagrad}
    panels: [task, task.features]

# The sources' standard errors are about 0.001 on the walks, 0.005 on Boyan and 0.01 on Baird, or 3% where errors grow.
checks:
  - name: Constant, tabular
    where: {step_rule: constant, task.features: tabular}
    source: simulated
    se: 0.001
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.090, source: authors}
      - {name: TDC, where: {learner: gtd}, expected: 0.075, source: authors}
      - {name: TD, where: {learner: td}, expected: 0.060, source: authors}
      - {name: HTD, where: {learner: htd}, expected: 0.063}
      - {name: V-trace, where: {learner: clipped_td}, expected: 0.073}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.064}
  - name: Constant, inverted
    where: {step_rule: constant, task.features: inverted}
    source: simulated
    se: 0.001
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.082, source: authors}
      - {name: TDC, where: {learner: gtd}, expected: 0.070, source: authors}
      - {name: TD, where: {learner: td}, expected: 0.070, source: authors}
      - {name: HTD, where: {learner: htd}, expected: 0.069}
      - {name: V-trace, where: {learner: clipped_td}, expected: 0.076}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.066}
  - name: Constant, dependent
    where: {step_rule: constant, task.features: dependent}
    source: simulated
    se: 0.001
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.044, source: authors}
      - {name: TDC, where: {learner: gtd}, expected: 0.041, source: authors}
      - {name: TD, where: {learner: td}, expected: 0.034, source: authors}
      - {name: HTD, where: {learner: htd}, expected: 0.035}
      - {name: V-trace, where: {learner: clipped_td}, expected: 0.045}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.036}
  - name: Constant, Boyan
    where: {step_rule: constant, task: boyan}
    source: simulated
    se: 0.005
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.294, source: authors}
      - {name: TDC, where: {learner: gtd}, expected: 0.309, source: authors}
      - {name: TD, where: {learner: td}, expected: 0.226, source: authors}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.217}
  - name: Constant, Baird
    where: {step_rule: constant, task: baird}
    source: simulated
    se: 0.01
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.361, source: authors}
      - {name: TDC, where: {learner: gtd}, expected: 0.205, source: authors}
      - {name: TD, where: {learner: td}, expected: 11000, se: 330, precision: 500, source: authors}
      - {name: HTD, where: {learner: htd}, expected: 1200, se: 36, precision: 50, fresh_runs: 2000}
      - {name: V-trace, where: {learner: clipped_td}, expected: 18.2, se: 0.546, precision: 0.05}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.233}
  - name: Adagrad, tabular
    where: {step_rule: adagrad, task.features: tabular}
    source: simulated
    se: 0.001
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.080}
      - {name: TDC, where: {learner: gtd}, expected: 0.063}
      - {name: TD, where: {learner: td}, expected: 0.046}
      - {name: HTD, where: {learner: htd}, expected: 0.048}
      - {name: V-trace, where: {learner: clipped_td}, expected: 0.060}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.049}
  - name: Adagrad, inverted
    where: {step_rule: adagrad, task.features: inverted}
    source: simulated
    se: 0.001
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.063}
      - {name: TDC, where: {learner: gtd}, expected: 0.052}
      - {name: TD, where: {learner: td}, expected: 0.051}
      - {name: HTD, where: {learner: htd}, expected: 0.048}
      - {name: V-trace, where: {learner: clipped_td}, expected: 0.059}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.046}
  - name: Adagrad, dependent
    where: {step_rule: adagrad, task.features: dependent}
    source: simulated
    se: 0.001
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.041}
      - {name: TDC, where: {learner: gtd}, expected: 0.034}
      - {name: TD, where: {learner: td}, expected: 0.024}
      - {name: HTD, where: {learner: htd}, expected: 0.025}
      - {name: V-trace, where: {learner: clipped_td}, expected: 0.039}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.027}
  - name: Adagrad, Boyan
    where: {step_rule: adagrad, task: boyan}
    source: simulated
    se: 0.005
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.268}
      - {name: TDC, where: {learner: gtd}, expected: 0.639}
      - {name: TD, where: {learner: td}, expected: 0.248}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.222}
  - name: Adagrad, Baird
    where: {step_rule: adagrad, task: baird}
    source: simulated
    se: 0.01
    precision: 0.0005
    each:
      - {name: GTD2, where: {learner: gtd2_rho}, expected: 0.359}
      - {name: TDC, where: {learner: gtd}, expected: 0.194}
      - {name: TD, where: {learner: td}, expected: 4.1, se: 0.123, precision: 0.05}
      - {name: HTD, where: {learner: htd}, expected: 2.1, se: 0.063, precision: 0.05}
      - {name: V-trace, where: {learner: clipped_td}, expected: 4.1, se: 0.123, precision: 0.05}
      - {name: TDRC, where: {learner: tdrc}, expected: 0.234}
