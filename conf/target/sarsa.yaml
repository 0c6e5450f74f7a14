_target_: rlrun.targets.action_values.sarsa
label: Sarsa
n: 1
window: sliding
