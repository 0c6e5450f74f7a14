_target_: rlrun.tasks.chains.boyan
label: Boyan's chain
protocol:
  runs: 200
  steps: 10000
