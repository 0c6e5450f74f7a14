_target_: rlrun.targets.action_values.n_step_q
label: n-step Q
n: 5
window: rollout
