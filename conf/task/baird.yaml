_target_: rlrun.tasks.baird.baird
label: Baird's counterexample
protocol:
  runs: 200
  steps: 5000
  learner=gemetd:
    alpha: 2**-11
    gem_alpha: 2**-7
    gem_beta: 0.1
