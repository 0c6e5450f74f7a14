update: rlrun.learners.actors.actor_critic
label: Actor-critic
color: "#EE7733"
modes: [discrete_actor, continuous_actor]
step_sizes: {w: [alpha], theta: [actor_alpha]}
alpha: 0.1
actor_alpha: 0.01
entropy: 0
