_target_: rlrun.tasks.baird.baird
label: Baird's counterexample
protocol:
  runs: 200
  steps: 5000
  learner=gemetd:
    alpha: 2**-11
    gem_alpha: 2**-7
    gem_beta: 0.1
  learner=td: {alpha: 0.01}
  learner=gtd: {alpha: 2**-8, eta: 8}
  learner=gtd2: {alpha: 2**-8, eta: 4}
  learner=pgtd2: {alpha: 2**-8, eta: 4}
