_target_: rlrun.exploration.rules.policy
label: own policy
modes: [discrete_actor, continuous_actor]
