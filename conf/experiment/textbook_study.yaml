title: Examples from Sutton and Barto
about: >-
  Reinforcement Learning: An Introduction, second edition. Cliff walking (Example 6.6, Figure 6.3), maximization bias
  (Figure 6.5), the 19-state walk (Figures 7.2 and 12.6), Mountain Car (Figures 10.2 and 10.4), Baird's counterexample
  (Figure 11.2) and the short corridor (Example 13.1).

shared:
  runs: 100
  learner: td
  fresh_runs: 0

sweeps:
  - task: cliff
    target: &targets [sarsa, one_step_q, expected_sarsa]
    alpha: 0.5
    episodes: 500
    final_share: 0.2
    metrics: [return]
  - task: cliff
    target: *targets
    alpha: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
    episodes: 100
    metrics: [return]
  - {task: max_bias, target: [one_step_q, double_q], alpha: 0.1, episodes: 300, every: 1, runs: 10000, metrics: [left]}
  - task: random_walk19
    task.weighting: uniform
    target: n_step
    target.n: [1, 2, 4, 8, 16, 32, 64]
    alpha: &steps [0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]
  - {task: random_walk19, task.weighting: uniform, lmbda: [0, 0.4, 0.8, 0.9, 0.95, 0.99, 1], alpha: *steps}
  - {task: mountain_car, alpha: [0.1, 0.2, 0.5], episodes: 500, final_share: 0.2, metrics: [length]}
  # As in the book, each n stops short of the step sizes at which it fails.
  - {task: mountain_car, episodes: 50, metrics: [length], target.n: [1, 2], alpha: [0.3, 0.5, 0.75, 1, 1.25, 1.5]}
  - {task: mountain_car, episodes: 50, metrics: [length], target.n: 4, alpha: [0.2, 0.3, 0.5, 0.75, 1, 1.25]}
  - {task: mountain_car, episodes: 50, metrics: [length], target.n: 8, alpha: [0.2, 0.3, 0.5, 0.75]}
  - {task: mountain_car, episodes: 50, metrics: [length], target.n: 16, alpha: [0.2, 0.3, 0.5]}
  - {task: baird, alpha: 0.01, steps: 1000}
  - {task: short_corridor, learner: [actor_critic, td], metrics: [policy_value], agent.evaluate_every: 10}

figures:
  cliff:
    kind: curves
    where: {task: cliff, episodes: 500}
    ylim: [-100, 0]
  cliff_interim:
    kind: sensitivity
    where: {task: cliff, episodes: 100}
    xscale: linear
    ylabel: Return, mean of the first 100 episodes
  cliff_policies:
    kind: policy
    where: {task: cliff, episodes: 500}
    columns: 1
  max_bias:
    kind: curves
    where: {task: max_bias}
    ylim: [0, 1]
  walk_n_step:
    kind: sensitivity
    title: n-step TD on the 19-state walk
    where: {task: random_walk19, target: n_step}
    lines: [target.n]
    xscale: linear
    ylim: [0.25, 0.55]
    ylabel: &walk_error RMS error, mean of the first 10 episodes
  walk_lambda:
    kind: sensitivity
    title: TD(λ) on the 19-state walk
    where: {task: random_walk19, target: one_step}
    lines: [lmbda]
    xscale: linear
    ylim: [0.25, 0.55]
    ylabel: *walk_error
  mountain_car:
    kind: curves
    where: {task: mountain_car, episodes: 500}
    lines: [alpha]
    yscale: log
    ylim: [100, 1000]
  mountain_car_n_step:
    kind: sensitivity
    where: {task: mountain_car, episodes: 50}
    lines: [target.n]
    xscale: linear
    ylim: [200, 340]
    ylabel: Steps per episode, mean of the first 50
  baird:
    kind: weights
    where: {task: baird}
  short_corridor:
    kind: curves
    where: {task: short_corridor}
    lines: [learner, exploration]
    ylim: [-60, 0]

# The simulations' numbers of runs are not known. They are taken to be ours.
checks:
  - source: simulated
    runs: 100
    each:
      - name: Cliff, episodes 401 to 500
        where: {task: cliff, episodes: 500}
        score: final
        precision: 0.05
        fresh_runs: 500
        each:
          - {name: Sarsa, where: {target: sarsa}, expected: -27.1, sd: 7.5}
          - {name: Q-learning, where: {target: one_step_q}, expected: -50.2, sd: 7.3}
          - {name: Expected Sarsa, where: {target: expected_sarsa}, expected: -20.7, sd: 2.0}
      - name: Cliff, first 100, Sarsa
        where: {task: cliff, episodes: 100, target: sarsa}
        precision: 0.05
        each:
          - {name: α = 0.1, where: {alpha: 0.1}, expected: -139.4}
          - {name: α = 0.3, where: {alpha: 0.3}, expected: -83.2}
          - {name: α = 0.5, where: {alpha: 0.5}, expected: -71.0}
          - {name: α = 0.7, where: {alpha: 0.7}, expected: -69.3}
          - {name: α = 0.9, where: {alpha: 0.9}, expected: -68.4}
          - {name: α = 1, where: {alpha: 1}, expected: -72.3}
      - name: Cliff, first 100, Q-learning
        where: {task: cliff, episodes: 100, target: one_step_q}
        precision: 0.05
        each:
          - {name: α = 0.1, where: {alpha: 0.1}, expected: -150.1}
          - {name: α = 0.3, where: {alpha: 0.3}, expected: -92.9}
          - {name: α = 0.5, where: {alpha: 0.5}, expected: -80.7}
          - {name: α = 0.7, where: {alpha: 0.7}, expected: -75.2}
          - {name: α = 0.9, where: {alpha: 0.9}, expected: -73.3}
          - {name: α = 1, where: {alpha: 1}, expected: -75.3}
      - name: Cliff, first 100, Expected Sarsa
        where: {task: cliff, episodes: 100, target: expected_sarsa}
        precision: 0.05
        each:
          - {name: α = 0.1, where: {alpha: 0.1}, expected: -134.1}
          - {name: α = 0.3, where: {alpha: 0.3}, expected: -72.7}
          - {name: α = 0.5, where: {alpha: 0.5}, expected: -56.0}
          - {name: α = 0.7, where: {alpha: 0.7}, expected: -49.1}
          - {name: α = 0.9, where: {alpha: 0.9}, expected: -45.3}
          - {name: α = 1, where: {alpha: 1}, expected: -43.8}
      - name: Share of left
        where: {task: max_bias}
        runs: 10000
        precision: 0.0005
        each:
          - {name: Q-learning's peak, where: {target: one_step_q}, at: peak, expected: 0.94, precision: 0.005}
          - {name: Q-learning at episode 300, where: {target: one_step_q}, at: 300, expected: 0.121}
          - {name: Double Q at episode 300, where: {target: double_q}, at: 300, expected: 0.068}
      - name: 19-state walk
        where: {task: random_walk19}
        precision: 0.0005
        fresh_runs: 500
        each:
          - {name: n = 1 at α = 0.8, where: {target.n: 1, alpha: 0.8}, expected: 0.345}
          - {name: n = 2 at α = 0.6, where: {target.n: 2, alpha: 0.6}, expected: 0.276}
          - {name: n = 4 at α = 0.4, where: {target.n: 4, alpha: 0.4}, expected: 0.263}
          - {name: n = 8 at α = 0.25, where: {target.n: 8, alpha: 0.25}, expected: 0.276}
          - {name: n = 16 at α = 0.15, where: {target.n: 16, alpha: 0.15}, expected: 0.310}
          - {name: n = 32 at α = 0.1, where: {target.n: 32, alpha: 0.1}, expected: 0.362}
          - {name: λ = 0.4 at α = 0.7, where: {lmbda: 0.4, alpha: 0.7}, expected: 0.272}
          - {name: λ = 0.8 at α = 0.3, where: {lmbda: 0.8, alpha: 0.3}, expected: 0.261}
          - {name: λ = 0.9 at α = 0.2, where: {lmbda: 0.9, alpha: 0.2}, expected: 0.289}
          - {name: λ = 0.95 at α = 0.1, where: {lmbda: 0.95, alpha: 0.1}, expected: 0.334}
      - name: Mountain Car's steps
        where: {task: mountain_car, alpha: 0.5}
        precision: 0.5
        each:
          - {name: episodes 1 to 50, where: {episodes: 50, target.n: 1}, expected: 283}
          - {name: episodes 1 to 50 with n = 4, where: {episodes: 50, target.n: 4}, expected: 229}
          - {name: episodes 401 to 500, where: {episodes: 500}, score: final, expected: 117, sd: 3}
  - name: Short corridor
    source: exact
    where: {task: short_corridor}
    score: final
    each:
      # Constant step sizes leave an actor jittering around the optimum, so "close" is set as within 0.5 of it.
      - {name: actor-critic near the optimum, where: {learner: actor_critic}, expected: -11.657, precision: 0.5}
      - {name: ε-greedy, where: {learner: td}, expected: [-82.11, -44.21], precision: 0.005}
