title: DQN and Bootstrapped DQN
about: >-
  CleanRL's DQN (Huang et al., JMLR 23, 2022) on three classic tasks, two quicker agents on CartPole, and bsuite's DQN
  and Bootstrapped DQN (Osband et al., ICLR 2020) on Catch and DeepSea. Returns are those of training episodes.

shared:
  network: mlp
  learner: td
  task.gamma: 0.99
  select: final
  fresh_runs: 0

sweeps:
  # CleanRL's dqn.py. Its ε falls from the first step, so it is 0.962 when the warm-up ends and schedules start here.
  - &cleanrl
    task: [cartpole, acrobot]
    runs: 8
    steps: 500000
    final_share: 0.1
    metrics: [return]
    target: one_step_q
    network.hidden: [120, 84]
    alpha: 0.00025
    agent.batch: 128
    agent.warmup: 10000
    agent.train_every: 10
    agent.target_period: 500
    exploration: epsilon_greedy
    exploration.epsilon: 0.962
    exploration.final_epsilon: 0.05
    exploration.decay_steps: 240000
  - {<<: *cleanrl, task: mountain_car, task.max_steps: 200, runs: 4}
  # A quick DQN, and online Sarsa(0.8).
  - &quick {task: cartpole, runs: 20, steps: 50000, final_share: 0.2, metrics: [return], alpha: 0.001}
  - {<<: *quick, steps: 300000, target: sarsa, lmbda: 0.8, alpha: 0.0001, step_rule: constant, runs: 40}
  # bsuite's agents.
  - &bsuite
    task: catch
    runs: 10
    episodes: 10000
    metrics: [return]
    network.hidden: [64, 64]
    network.init: truncated_normal
    agent.target_period: 4
    exploration: epsilon_greedy
    exploration.epsilon: 0.05
  - {<<: *bsuite, task: deep_sea, task.size: 10, episodes: 2000, metrics: [episodes_to_solve, return]}
  - &boot {task: deep_sea, task.size: 10, runs: 20, episodes: 150, metrics: [episodes_to_solve, return], agent.batch: 128, agent.warmup: 128}
  - {<<: *boot, task.size: 20, runs: 4, episodes: 300}

figures:
  cleanrl: {kind: curves, where: {alpha: 0.00025}, title: CleanRL's DQN, panels: [task], lines: [learner]}
  cartpole:
    kind: curves
    where: {task: cartpole, alpha: [0.001, 0.0001]}
    panels: [target]
  catch: {kind: curves, where: {task: catch}, ylim: [-1, 1]}
  deep_sea:
    kind: curves
    metric: return
    where: {task: deep_sea}
    panels: [task.size]
    lines: [exploration]
    xscale: log

checks:
  # CleanRL's ± is taken to be the sd between three runs, which is its benchmark's usual number.
  - name: CleanRL's DQN
    source: authors
    runs: 3
    score: final
    precision: 0.05
    where: {steps: 500000}
    each:
      - {name: CartPole, where: {task: cartpole}, expected: 488.7, sd: 16.1}
      - {name: Acrobot, where: {task: acrobot}, expected: -91.5, sd: 7.2}
      - {name: Mountain Car, where: {task: mountain_car}, expected: -195.0, sd: 8.5}
  # bsuite's score is 1 less the mean regret over 1.6, so its 0.92 ± 0.01 is this mean return.
  - {name: bsuite's DQN on Catch, source: figure, where: {task: catch}, expected: 0.872, precision: 0.016}
  - name: CartPole
    source: simulated
    score: final
    precision: 0.5
    each:
      # It is not known how many runs this comes from, so its own sampling error is left out.
      - {name: a quick DQN, where: {steps: 50000}, expected: 386}
      # From the benchmark's JAX agent, made to start each episode ε-greedily (docs/studies.md).
      - {name: median of online Sarsa(0.8), where: {steps: 300000}, statistic: median, expected: 239, runs: 40}
  - name: Episodes until DeepSea is solved
    source: simulated
    score: final
    where: {task: deep_sea, exploration: bootstrapped}
    each:
      - {name: "Bootstrapped DQN, N = 10", where: {task.size: 10}, expected: 78, sd: 16, runs: 20, precision: 0.5}
      - {name: "Bootstrapped DQN, N = 20", where: {task.size: 20}, expected: [178, 217]}
      - {name: DQN's median run never does, where: {exploration: epsilon_greedy}, statistic: median, expected: 2000}
