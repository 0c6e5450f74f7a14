_target_: rlrun.targets.rules.one_step
label: one-step
modes: [prediction]
