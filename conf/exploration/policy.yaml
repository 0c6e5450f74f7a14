_target_: rlrun.exploration.given.actors_policy
continuous: rlrun.exploration.epsilon_greedy.gaussian
label: own policy
fixed: {temperature: 1}
evaluation: greedy
