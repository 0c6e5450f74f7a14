_target_: rlrun.tasks.baird.baird
label: Baird's counterexample
protocol:
  runs: 200
  steps: 5000
