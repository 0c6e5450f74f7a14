update: rlrun.learners.off_policy_actors.ace
label: ACE
color: "#009988"
modes: [discrete_actor]
off_policy: true
step_sizes: {w: [alpha], theta: [actor_alpha]}
ranges: {lambda_a: [0, 1]}
alpha: 0.1
actor_alpha: 0.01
lambda_a: 1
