_target_: rlrun.targets.state_values.advantage
label: advantage
modes: [discrete_actor, continuous_actor]
n: 5
window: rollout
