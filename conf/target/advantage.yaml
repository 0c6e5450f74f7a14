_target_: rlrun.targets.state_values.advantage
label: advantage
n: 5
window: rollout
