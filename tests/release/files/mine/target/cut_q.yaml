defaults: [n_step_q, _self_]
label: cut Q
modes: [action_values]
n: 3
window: sliding
cut: true
