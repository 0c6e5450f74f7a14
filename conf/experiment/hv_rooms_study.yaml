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
