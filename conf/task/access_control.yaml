_target_: rlrun.tasks.access_control.access_control
label: Access control
protocol:
  runs: 20
  steps: 200000
  final_share: 0.1
  action_values:
    alpha: 0.025
