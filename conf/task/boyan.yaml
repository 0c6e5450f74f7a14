_target_: rlrun.tasks.chains.boyan
label: Boyan's chain
protocol:
  runs: 200
  steps: 10000
  learner=gemetd:
    alpha: 2**-4
    gem_alpha: 2**-1
    gem_beta: 0.01
