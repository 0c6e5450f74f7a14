title: Gradient emphasis learning on Baird's chain
about: >-
  Zhang, Liu, Yao and Whiteson, arXiv 1911.04384: GEM's estimate of the emphasis against ETD's follow-on trace, and
  GEM-ETD(0) against ETD(0). The errors are heavy-tailed, so 30 runs give only rough means.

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
  - task.pi_solid: 0.05
    steps: 100000
    task.features: [original, one_hot, zero_hot, aliased]
    learner: [gemetd, etd]
    alpha: 0.1*2**-19..0.1*2**0
    gem_alpha: 0.025
    metrics: [rmsve]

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

checks:
  - source: simulated
    runs: 30
    each:
      - name: π(solid) = 0.1, final emphasis error
        where: {task.pi_solid: 0.1}
        score: final
        precision: 0.05
        each:
          - {name: original, where: {task.features: original}, expected: 4.1}
          - {name: one-hot, where: {task.features: one_hot}, expected: 7.5}
          - {name: zero-hot, where: {task.features: zero_hot}, expected: 3.1}
          - {name: aliased, where: {task.features: aliased}, expected: 9.2}
          - {name: ETD's F, where: {learner: etd}, expected: 65, precision: 0.5}
      - name: π(solid) = 0.3, final emphasis error
        where: {task.pi_solid: 0.3}
        score: final
        precision: 0.5
        each:
          - {name: original, where: {task.features: original}, expected: 19}
          - {name: one-hot, where: {task.features: one_hot}, expected: 30}
          - {name: zero-hot, where: {task.features: zero_hot}, expected: 33}
          - {name: aliased, where: {task.features: aliased}, expected: 36}
          - {name: ETD's F, where: {learner: etd}, expected: 104}
  # Each range spans two simulations, and so already holds their sampling error.
  - source: simulated
    metric: rmsve
    precision: 0.5
    each:
      - name: GEM-ETD's area
        where: {learner: gemetd}
        each:
          - {name: original, where: {task.features: original}, expected: [11, 19]}
          - name: one-hot
            where: {task.features: one_hot}
            expected: [47, 67]
            note: >-
              The best α is the largest at which no run happens to blow up, so it moves from sample to sample, and the
              tolerance, which is for a fixed α, is too narrow. Twenty repeats of the study gave 54 to 89.
          - {name: zero-hot, where: {task.features: zero_hot}, expected: [7, 8]}
          - name: aliased
            where: {task.features: aliased}
            expected: [20, 23]
            note: >-
              Twenty repeats gave 29 to 63, and a separate implementation 26 to 59. An area near 20 needs α of 0.003
              or more, where a tenth of the runs blow up. Samples of 10 runs often miss those, and gave 8 to 71.
      - name: ETD's area
        where: {learner: etd}
        each:
          - {name: original, where: {task.features: original}, expected: [78, 90]}
          - {name: one-hot, where: {task.features: one_hot}, expected: [90, 93]}
          - name: zero-hot
            where: {task.features: zero_hot}
            expected: [21, 40]
            note: The best α moves from sample to sample here too. Twenty repeats of the study gave 6 to 70.
          - {name: aliased, where: {task.features: aliased}, expected: [88, 93]}
      - name: GEM-ETD's area minus ETD's
        where: {learner: gemetd}
        each:
          - {name: original, where: {task.features: original}, beats: {learner: etd, task.features: original}}
          - {name: one-hot, where: {task.features: one_hot}, beats: {learner: etd, task.features: one_hot}}
          - {name: zero-hot, where: {task.features: zero_hot}, beats: {learner: etd, task.features: zero_hot}}
          - {name: aliased, where: {task.features: aliased}, beats: {learner: etd, task.features: aliased}}
