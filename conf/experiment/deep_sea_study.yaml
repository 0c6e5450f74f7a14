title: Deep exploration on DeepSea
about: >-
  bsuite's DeepSea (Osband et al., ICLR 2020), with tabular Q-learning. A run has solved it at the first episode where
  under 90% of the episodes so far have left the diagonal. A run that never does counts as its number of episodes.

shared:
  task: deep_sea
  task.size: [5, 10, 15, 20, 25, 30]
  runs: 20
  alpha: 1
  metrics: [episodes_to_solve, return]
  select: final
  fresh_runs: 0

sweeps:
  - {exploration: bootstrapped, exploration.heads: 20, agent.replay: 8, episodes: 2000}
  - {exploration: bootstrapped, exploration.heads: 20, agent.replay: 0, episodes: 5000}
  - {exploration: greedy, agent.initial_value: 1, agent.replay: 8, episodes: 2000}
  - {exploration: epsilon_greedy, agent.replay: 8, episodes: 10000}

figures:
  episodes_to_solve:
    kind: sensitivity
    x: task.size
    panels: []
    lines: &agents [exploration, agent.replay, agent.initial_value]
    statistic: median
    yscale: log
    ylabel: Episodes until solved (at most 10,000)
  returns:
    kind: curves
    metric: return
    where: {task.size: [10, 20, 30]}
    panels: [task.size]
    lines: *agents
    xscale: log

# The simulation's medians are taken to be of 20 runs, like its count for ε-greedy.
checks:
  - source: simulated
    score: final
    statistic: median
    runs: 20
    precision: 0.5
    each:
      - name: 20 heads with replay
        where: {exploration: bootstrapped, agent.replay: 8}
        each:
          - {name: N = 10, where: {task.size: 10}, expected: 69, fresh_runs: 200}
          - {name: N = 20, where: {task.size: 20}, expected: 326}
          - {name: N = 30, where: {task.size: 30}, expected: 878}
      - name: 20 heads without replay
        where: {exploration: bootstrapped, agent.replay: 0}
        each:
          - {name: N = 10, where: {task.size: 10}, expected: 162, fresh_runs: 200}
          - {name: N = 20, where: {task.size: 20}, expected: 856}
          - {name: N = 30, where: {task.size: 30}, expected: 2308}
      - name: One table started at 1
        where: {exploration: greedy}
        each:
          - {name: N = 10, where: {task.size: 10}, expected: 38, fresh_runs: 200}
          - {name: N = 20, where: {task.size: 20}, expected: 128}
          - {name: N = 30, where: {task.size: 30}, expected: 275}
      - name: ε-greedy never solves N = 20
        where: {exploration: epsilon_greedy, task.size: 20}
        statistic: mean
        expected: 10000
