update: rlrun.learners.off_policy_actors.offpac
label: Off-PAC
color: "#0077BB"
modes: [discrete_actor]
off_policy: true
step_sizes: {w: [alpha], theta: [actor_alpha]}
alpha: 0.1
actor_alpha: 0.01
