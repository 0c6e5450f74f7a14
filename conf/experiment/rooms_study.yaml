defaults: [collision_study, _self_]  # the same sweeps and figures

title: Off-policy prediction on the Rooms task
about: >-
  Ghiassian and Sutton, arXiv 2109.05110: eleven learners at 16,416 settings, with 50 runs of each, and GEM-ETD beside
  them. No published numbers were found for this task, so the scorecard holds its exact errors, and areas from runs of
  the authors' code.

shared:
  task: rooms

figures:
  chosen:
    where:
      - {learner: [td, gtd, pgtd2, etd], lmbda: 0}
      - {learner: gemetd}

checks:
  - source: exact
    where: {learner: td, lmbda: 0}
    precision: 0.0005
    each:
      - {name: Least possible error, level: least possible, expected: 0.075}
      - {name: TD(0)'s fixed point, level: TD(0) fixed point, expected: 0.227}
      - {name: ETD(0)'s fixed point, level: ETD(0) fixed point, expected: 0.081}
  # From Ghiassian's OffpolicyAlgorithms at commit 260dd90.
  - source: authors_code
    runs: 8
    precision: 0.00005
    fresh_runs: 200
    each:
      - {name: TD(0) at α = 2**-4, where: {learner: td, lmbda: 0, alpha: 2**-4}, expected: 0.2360, sd: 0.0092}
      - {name: ETD(0) at α = 2**-11, where: {learner: etd, lmbda: 0, alpha: 2**-11}, expected: 0.1715, sd: 0.0235}
