_target_: rlrun.exploration.ou_noise.ou_noise
label: OU noise
scheduled: [noise]
