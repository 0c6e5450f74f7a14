defaults: [collision_study, _self_]  # the same sweeps and figures

title: Off-policy prediction on the Rooms task
about: >-
  Ghiassian and Sutton, arXiv 2109.05110: eleven learners at 16,416 settings, with 50 runs of each, and GEM-ETD beside
  them. No published numbers were found for this task, so the scorecard holds only its exact errors.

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
