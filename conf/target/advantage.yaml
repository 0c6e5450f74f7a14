_target_: rlrun.targets.rules.advantage
label: advantage
modes: [discrete_actor, continuous_actor]
