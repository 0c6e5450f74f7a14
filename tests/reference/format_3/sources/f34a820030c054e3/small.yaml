title: A small study
shared:
  runs: 3
sweeps:
- task: collision
  learner:
  - td
  - gemetd
  alpha:
  - 0.03125
  - 8
  steps: 200
  every: 50
- task: cliff
  episodes: 20
  every: 5
  metrics:
  - return
figures:
  curves:
    kind: curves
  values:
    kind: values
    where:
      task: collision
  policy:
    kind: policy
    where:
      task: cliff
checks:
- name: Starting error
  source: exact
  where:
    task: collision
    learner: td
  at: 0
  expected:
  - 0.689
  precision: 0.0005
