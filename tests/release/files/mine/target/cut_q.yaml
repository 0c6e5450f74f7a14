_target_: rlrun.targets.rules.n_step_q
label: cut Q
modes: [action_values]
n: 3
window: sliding
cut: true
