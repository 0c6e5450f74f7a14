_target_: rlrun.targets.mixed_returns.retrace
label: Retrace
n: 8
window: sliding
