title: When does GEM-ETD help?
about: >-
  Six learners on four tasks, as the target and behaviour policies move apart. Each learner is tuned anew for each
  case, and its best setting is then measured on fresh runs.

# Each learner has about 200 settings in each case. GEM-ETD has a third parameter, and gets about 500.
shared:
  runs: 30
  steps: 20000
  measure_every: 20
  metrics: [rmsve]
  target: one_step
  alpha: 2**-18..2**-1

sweeps:
  # TD and ETD have only α to tune, so their grid of it is finer.
  - <<:
      - &collision {task: collision, task.mu_turn: [0, 0.5, 0.7, 0.85]}
      - &td_and_etd
        learner: [td, etd]
        alpha:
          - 2**-18..2**-1
          - 1.1*2**-18..1.1*2**-1
          - 1.2*2**-18..1.2*2**-1
          - 1.3*2**-18..1.3*2**-1
          - 1.4*2**-18..1.4*2**-1
          - 1.5*2**-18..1.5*2**-1
          - 1.6*2**-18..1.6*2**-1
          - 1.7*2**-18..1.7*2**-1
          - 1.8*2**-18..1.8*2**-1
          - 1.9*2**-18..1.9*2**-1
  - <<:
      - *collision
      - &gemetd
        learner: gemetd
        alpha: 2**-10..2**0
        gem_alpha: [2**-13, 2**-11, 2**-9, 2**-7, 2**-5, 2**-3..2**0]
        gem_beta: [0, 0.01, 0.1, 1, 10]
  # With eta or gem_alpha at 0, TDRC and GEM-RC are nearly TD, which suits some cases best.
  - <<:
      - *collision
      - &two_step_sizes {learner: [gemrc, tdrc, gtd2], eta: [0, 4**-6..4**5], gem_alpha: [0, 2**-12..2**-1]}
  - <<: [&random_mdp {task: random_mdp, task.feature_count: 8, task.policy_gap: [0, 0.25, 0.5, 0.9]}, *td_and_etd]
  - <<: [*random_mdp, *gemetd]
  - <<: [*random_mdp, *two_step_sizes]
  - <<: [&baird_gem {task: baird_gem, task.pi_solid: [0.14, 0.05, 0.3, 0.5, 0.7, 0.9]}, *td_and_etd]
  # On Baird's chain the emphasis is about 100, so GEM-ETD needs smaller steps.
  - <<:
      - *baird_gem
      - &gemetd_on_baird
        learner: gemetd
        alpha: 2**-16..2**-2
        gem_alpha: [2**-13, 2**-11, 2**-9, 2**-7, 2**-5..2**-3]
        gem_beta: [0, 0.01, 0.1, 1, 10]
  - <<: [*baird_gem, *two_step_sizes]
  - <<: [&baird {task: baird, task.pi_dashed: [0.86, 0.5, 0.3, 0.2, 0]}, *td_and_etd]
  - <<: [*baird, *gemetd_on_baird]
  - <<: [*baird, *two_step_sizes]

figures:
  winners:
    kind: winners
    title: Which learner has the lowest error, as the target and behaviour policies move apart?
    columns: 2
    size: [12, 8.5]

# The expected areas are from a separate trial on a coarser grid, with GEM-RC written a second time. Each check takes
# the best setting within that grid. The trial ran on rlrun with the same seeds, so these checks guard against changes,
# and are no independent evidence. Its means with a standard error of over a fifth are left out.
checks:
  - source: simulated
    fresh_runs: 30
    each:
      - name: TD
        where: {learner: td, alpha: 2**-16..2**-2}
        each:
          - {name: Collision, where: {task.mu_turn: 0.5}, expected: 0.34, se: 0.02, precision: 0.005}
          - {name: policy_gap = 0.5, where: {task.policy_gap: 0.5}, expected: 0.362, se: 0.003, precision: 0.0005}
          - {name: policy_gap = 0.9, where: {task.policy_gap: 0.9}, expected: 0.484, se: 0.004, precision: 0.0005}
          - {name: pi_solid = 0.05, where: {task.pi_solid: 0.05}, expected: 3.18, se: 0.02, precision: 0.005}
          - {name: pi_solid = 0.3, where: {task.pi_solid: 0.3}, expected: 3.88, se: 0.05, precision: 0.005}
          - {name: pi_solid = 0.5, where: {task.pi_solid: 0.5}, expected: 3.77, se: 0.09, precision: 0.005}
          - {name: pi_solid = 0.9, where: {task.pi_solid: 0.9}, expected: 8.9, se: 0.6, precision: 0.05}
          - {name: pi_dashed = 0.2, where: {task.pi_dashed: 0.2}, expected: 6.63, se: 0.01, precision: 0.005}
          - {name: pi_dashed = 0, where: {task.pi_dashed: 0}, expected: 7.14, se: 0.01, precision: 0.005}
      - name: TDRC
        where: {learner: tdrc, alpha: 2**-16..2**-2, eta: 1}
        each:
          - {name: Collision, where: {task.mu_turn: 0.5}, expected: 0.34, se: 0.02, precision: 0.005}
          - {name: policy_gap = 0.5, where: {task.policy_gap: 0.5}, expected: 0.367, se: 0.004, precision: 0.0005}
          - {name: policy_gap = 0.9, where: {task.policy_gap: 0.9}, expected: 0.499, se: 0.004, precision: 0.0005}
          - {name: pi_solid = 0.05, where: {task.pi_solid: 0.05}, expected: 5.10, se: 0.02, precision: 0.005}
          - {name: pi_solid = 0.3, where: {task.pi_solid: 0.3}, expected: 5.13, se: 0.08, precision: 0.005}
          - {name: pi_solid = 0.5, where: {task.pi_solid: 0.5}, expected: 9.7, se: 0.2, precision: 0.05}
          - {name: pi_solid = 0.9, where: {task.pi_solid: 0.9}, expected: 7.9, se: 0.3, precision: 0.05}
          - {name: pi_dashed = 0.2, where: {task.pi_dashed: 0.2}, expected: 5.3, se: 0.6, precision: 0.05}
          - {name: pi_dashed = 0, where: {task.pi_dashed: 0}, expected: 5.6, se: 0.5, precision: 0.05}
      - name: ETD
        where: {learner: etd, alpha: 2**-16..2**-2}
        each:
          - {name: Collision, where: {task.mu_turn: 0.5}, expected: 0.127, se: 0.007, precision: 0.0005}
          - {name: pi_solid = 0.5, where: {task.pi_solid: 0.5}, expected: 46.6, se: 0.3, precision: 0.05}
          - {name: pi_dashed = 0.2, where: {task.pi_dashed: 0.2}, expected: 5.0, se: 0.2, precision: 0.05}
          - {name: pi_dashed = 0, where: {task.pi_dashed: 0}, expected: 6.8, se: 0.1, precision: 0.05}
      - name: GEM-ETD
        where: {learner: gemetd, alpha: 2**-16..2**-2, gem_alpha: &coarse [2**-9, 2**-7, 2**-5, 2**-3], gem_beta: [0, 0.1]}
        each:
          - {name: Collision, where: {task.mu_turn: 0.5}, expected: 0.35, se: 0.02, precision: 0.005}
          - {name: policy_gap = 0.5, where: {task.policy_gap: 0.5}, expected: 0.433, se: 0.006, precision: 0.0005}
          - {name: policy_gap = 0.9, where: {task.policy_gap: 0.9}, expected: 0.59, se: 0.01, precision: 0.005}
          - {name: pi_solid = 0.3, where: {task.pi_solid: 0.3}, expected: 64.4, se: 0.9, precision: 0.05}
          - {name: pi_solid = 0.5, where: {task.pi_solid: 0.5}, expected: 50.2, se: 0.5, precision: 0.05}
          - {name: pi_solid = 0.9, where: {task.pi_solid: 0.9}, expected: 9.9, se: 0.2, precision: 0.05}
          - {name: pi_dashed = 0.2, where: {task.pi_dashed: 0.2}, expected: 3.67, se: 0.02, precision: 0.005}
          - {name: pi_dashed = 0, where: {task.pi_dashed: 0}, expected: 3.60, se: 0.01, precision: 0.005}
      - name: GEM-RC
        where: {learner: gemrc, alpha: 2**-16..2**-2, gem_alpha: *coarse}
        each:
          - {name: Collision, where: {task.mu_turn: 0.5}, expected: 0.26, se: 0.02, precision: 0.005}
          - {name: policy_gap = 0.5, where: {task.policy_gap: 0.5}, expected: 0.331, se: 0.005, precision: 0.0005}
          - {name: policy_gap = 0.9, where: {task.policy_gap: 0.9}, expected: 0.471, se: 0.005, precision: 0.0005}
          - {name: pi_solid = 0.3, where: {task.pi_solid: 0.3}, expected: 4.4, se: 0.1, precision: 0.05}
          - {name: pi_solid = 0.5, where: {task.pi_solid: 0.5}, expected: 3.9, se: 0.1, precision: 0.05}
          - {name: pi_solid = 0.9, where: {task.pi_solid: 0.9}, expected: 5.0, se: 0.6, precision: 0.05}
          - {name: pi_dashed = 0.2, where: {task.pi_dashed: 0.2}, expected: 5.46, se: 0.01, precision: 0.005}
          - {name: pi_dashed = 0, where: {task.pi_dashed: 0}, expected: 6.17, se: 0.02, precision: 0.005}
