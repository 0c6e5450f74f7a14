title: Gradient emphasis learning on Baird's chain
about: >-
  Zhang, Liu, Yao and Whiteson, arXiv 1911.04384: GEM's estimate of the emphasis against ETD's follow-on trace, and
  GEM-ETD(0) against ETD(0), with plain TD(0) beside them. The errors are heavy-tailed, so 30 runs give only rough
  means, and the scorecard checks medians at fixed step sizes.

shared:
  task: baird_gem
  runs: 30
  gem_beta: 0
  lmbda: 0
  # The first sweeps learn only the emphasis, and leave w alone.
  learner: gemetd
  alpha: 0
  metrics: [emphasis_error]

sweeps:
  - {task.pi_solid: 0.1, steps: 1000000, task.features: original, gem_alpha: 0.1*2**-2}
  - {task.pi_solid: 0.1, steps: 1000000, task.features: one_hot, gem_alpha: 0.1*2**1}
  - {task.pi_solid: 0.1, steps: 1000000, task.features: zero_hot, gem_alpha: 0.1*2**-3}
  - {task.pi_solid: 0.1, steps: 1000000, task.features: aliased, gem_alpha: 0.1*2**-1}
  - {task.pi_solid: 0.1, steps: 1000000, learner: etd}
  - {task.pi_solid: 0.3, steps: 2000000, task.features: original, gem_alpha: 0.1*2**-4}
  - {task.pi_solid: 0.3, steps: 2000000, task.features: one_hot, gem_alpha: 0.1*2**-1}
  - {task.pi_solid: 0.3, steps: 2000000, task.features: [zero_hot, aliased], gem_alpha: 0.1*2**-3}
  - {task.pi_solid: 0.3, steps: 2000000, learner: etd}
  - &values
    task.pi_solid: 0.05
    steps: 100000
    task.features: [original, one_hot, zero_hot, aliased]
    learner: [gemetd, etd]
    alpha: 0.1*2**-19..0.1*2**0
    gem_alpha: 0.025
    metrics: [rmsve]
  # TD has no emphasis to multiply its steps, so its twenty step sizes are larger.
  - {<<: *values, learner: td, alpha: 0.1*2**-15..0.1*2**4}

figures:
  emphasis_error:
    kind: curves
    metric: emphasis_error
    panels: [task.pi_solid]
    lines: [learner, task.features]
    band: sd
    ylim: [0, 160]
  rmsve:
    kind: curves
    metric: rmsve
    panels: [task.features]
    band: sd
  sensitivity:
    kind: sensitivity
    metric: rmsve
    panels: [task.features]

# The medians and their standard errors are from tests/learners/gem_reference.py, which shares no code with rlrun.
checks:
  - source: simulated
    statistic: median
    precision: 0.05
    each:
      - name: Emphasis error at π(solid) = 0.1
        where: {task.pi_solid: 0.1}
        each:
          - {name: original, where: {task.features: original}, expected: 27.91, se: 0.3}
          - {name: one-hot, where: {task.features: one_hot}, expected: 29.07, se: 0.33}
          - {name: zero-hot, where: {task.features: zero_hot}, expected: 23.67, se: 0.26}
          - {name: aliased, where: {task.features: aliased}, expected: 28.66, se: 0.33}
          - {name: ETD's F, where: {learner: etd}, expected: 66.87, se: 0.29}
      - name: Emphasis error at π(solid) = 0.3
        where: {task.pi_solid: 0.3}
        each:
          - {name: original, where: {task.features: original}, expected: 53.37, se: 0.83}
          - {name: one-hot, where: {task.features: one_hot}, expected: 58.25, se: 0.61}
          - {name: zero-hot, where: {task.features: zero_hot}, expected: 51.45, se: 1.2}
          - {name: aliased, where: {task.features: aliased}, expected: 50.99, se: 0.85}
          - {name: ETD's F, where: {learner: etd}, expected: 113.7, se: 1.8}
      - name: GEM-ETD at α = 0.1*2**-11
        where: {learner: gemetd, alpha: 0.1*2**-11}
        fresh_runs: 100
        each:
          - {name: original, where: {task.features: original}, expected: 72.05, se: 0.19}
          - {name: one-hot, where: {task.features: one_hot}, expected: 94.61, se: 0.02}
          - {name: zero-hot, where: {task.features: zero_hot}, expected: 39.5, se: 0.34}
          - {name: aliased, where: {task.features: aliased}, expected: 87.37, se: 0.098}
      - name: GEM-ETD at α = 0.1*2**-8
        where: {learner: gemetd, alpha: 0.1*2**-8}
        fresh_runs: 100
        each:
          - {name: original, where: {task.features: original}, expected: 30.73, se: 0.36}
          - {name: one-hot, where: {task.features: one_hot}, expected: 92.03, se: 0.074}
          - {name: zero-hot, where: {task.features: zero_hot}, expected: 13.68, se: 0.22}
          - {name: aliased, where: {task.features: aliased}, expected: 56, se: 0.28}
      - name: ETD at α = 0.1*2**-14
        where: {learner: etd, alpha: 0.1*2**-14}
        fresh_runs: 100
        each:
          - {name: original, where: {task.features: original}, expected: 66.6, se: 0.34}
          - {name: one-hot, where: {task.features: one_hot}, expected: 91.73, se: 0.068}
          - {name: zero-hot, where: {task.features: zero_hot}, expected: 35.89, se: 0.36}
          - {name: aliased, where: {task.features: aliased}, expected: 81.65, se: 0.18}
      # On the other two feature sets, so many runs blow up that 300 do not settle the median.
      - name: ETD at α = 0.1*2**-11
        where: {learner: etd, alpha: 0.1*2**-11}
        fresh_runs: 100
        each:
          - {name: one-hot, where: {task.features: one_hot}, expected: 74.57, se: 0.15}
          - {name: zero-hot, where: {task.features: zero_hot}, expected: 6.474, se: 0.11}
  - name: Best GEM-ETD minus best ETD
    source: simulated
    metric: rmsve
    where: {learner: gemetd}
    each:
      - {name: original, where: {task.features: original}, beats: {learner: etd}}
      - {name: one-hot, where: {task.features: one_hot}, beats: {learner: etd}}
      - {name: zero-hot, where: {task.features: zero_hot}, beats: {learner: etd}}
      - {name: aliased, where: {task.features: aliased}, beats: {learner: etd}}
