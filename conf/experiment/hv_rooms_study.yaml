defaults: [rooms_study, _self_]  # the same sweeps, figures and text

title: Off-policy prediction on the High Variance Rooms task

shared:
  task: hv_rooms

checks:
  - source: exact
    where: {learner: td, lmbda: 0}
    precision: 0.0005
    each:
      - {name: Least possible error, level: least possible, expected: 0.072}
      - {name: TD(0)'s fixed point, level: TD(0) fixed point, expected: 0.269}
      - {name: ETD(0)'s fixed point, level: ETD(0) fixed point, expected: 0.077}
  # From Ghiassian's OffpolicyAlgorithms at commit 260dd90.
  - source: authors_code
    runs: 8
    precision: 0.00005
    fresh_runs: 200
    each:
      - {name: TD(0) at α = 2**-7, where: {learner: td, lmbda: 0, alpha: 2**-7}, expected: 0.3027, sd: 0.0078}
      - {name: Tree Backup(1) at α = 2**-5, where: {learner: tb, lmbda: 1, alpha: 2**-5}, expected: 0.2292, sd: 0.0101}
