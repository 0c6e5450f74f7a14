update: rlrun.learners.off_policy_actors.cofpac
label: COF-PAC
color: "#CC3311"
modes: [discrete_actor]
off_policy: true
refuses: [n_step]
step_sizes: {w: [alpha], h: [alpha], u: [gem_alpha], k: [gem_alpha], theta: [actor_alpha]}
alpha: 0.1
actor_alpha: 0.01
gem_alpha: 0.1
gem_beta: 0
critic_beta: 0
