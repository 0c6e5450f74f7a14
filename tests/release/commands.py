"""The commands whose results are recorded. They run in a copy of files/."""

PREDICTION = "runs=2 fresh_runs=0 steps=300 every=100"
CONTROL = "runs=2 fresh_runs=0 episodes=24 every=8 agent.evaluate_every=8"
# With random rewards and transitions, a wrong order of draws or a wrong discount changes every number.
MDP = f"{CONTROL} task=random_mdp task.states=6 task.end_probability=0.1 alpha=0.25 metrics=[return,rmsve]"
CLIFF = f"{CONTROL} task=cliff task.max_steps=150 metrics=[return,length,rmsve,evaluation_return]"
DEEP_SEA = f"{CONTROL} task=deep_sea task.size=4 exploration.heads=3"
# With γ = 1 the release cut policy_value off at task.max_steps, which was wrong. So it is recorded only with γ < 1.
CORRIDOR = f"{CONTROL} task=short_corridor task.gamma=0.999"
FILE = "task=file task.path=task.yaml"
BRIEF = "runs=1 fresh_runs=0 episodes=4"  # fits prediction and control alike
DECAY = "exploration.epsilon=0.9 exploration.final_epsilon=0.1"
EVERY_METRIC = "return,length,epsilon,head,q_mean,q_min,q_max,evaluation_return,rmsve,greedy_value,policy_value"

WITH_TRACES = "td,etd,etdlb,gtd,gtd2,pgtd2,htd,tdrc,tb,vtrace,lstd,lsetd"
WITHOUT_LMBDA = "abtd,clipped_td,etd_exact,gemetd,gemetd_compat,gtd2_rho"

_PREDICTION = {
    "main job": "learner=gemetd task=collision runs=3 fresh_runs=0 steps=1000 every=250",
    "learners with traces": f"{PREDICTION} learner={WITH_TRACES} lmbda=0,0.6",
    "other learners": f"{PREDICTION} learner={WITHOUT_LMBDA}",
    "grid, winners and comparisons": "runs=3 fresh_runs=2 steps=300 every=100 learner=td,etd alpha=2**-7..2**-4 seed=7",
    "select final": f"{PREDICTION} learner=td alpha=0.01,0.3 select=final final_share=0.2",
    "tasks": f"{PREDICTION} task=baird,baird_gem,boyan,random_walk,random_mdp learner=td,gemetd",
    "rooms": f"{PREDICTION} task=rooms,hv_rooms learner=td,etd,gemetd,abtd lmbda=0.6",
    "features of baird_gem": f"{PREDICTION} task=baird_gem task.features=one_hot,zero_hot,aliased task.pi_solid=0.3",
    "features of random_walk": f"{PREDICTION} task=random_walk learner=td task.features=inverted,dependent",
    "random features": f"{PREDICTION} task=random_mdp task.feature_count=5 task.seed=3 task.policy_gap=0.5",
    "gamma and weighting": f"{PREDICTION} learner=td task.gamma=0.5 task.weighting=uniform task.features=tabular",
    "episodes": "runs=2 fresh_runs=0 task=random_walk19 learner=td lmbda=0.6 episodes=6 every=2",
    "episodes with an emphasis": "runs=2 fresh_runs=0 task=collision learner=gemetd episodes=12 every=4",
    "n-step": f"{PREDICTION} learner=td,gemetd,gtd,etd_exact target=n_step target.n=2,4",
    "n-step on rooms": f"{PREDICTION} task=rooms learner=td,gemetd target=n_step",
    "epsilon": f"{PREDICTION} task=collision,rooms exploration=epsilon_greedy exploration.epsilon=0.5",
    "epsilon by steps": f"{PREDICTION} learner=td,tb exploration=epsilon_greedy {DECAY} exploration.decay_steps=200",
    "epsilon by episodes": f"{PREDICTION} exploration=epsilon_greedy {DECAY} exploration.decay_episodes=20 "
    "exploration.schedule=exponential target=one_step,n_step",
    "epsilon by knots": f"{PREDICTION} task=rooms learner=td exploration=epsilon_greedy "
    "exploration.knots=[[0,1],[100,0.2],[250,0.6]]",
    "measure_every": f"{PREDICTION} task=collision,rooms measure_every=25",
    "rmspbe": f"{PREDICTION} task=collision,rooms,baird learner=gtd metrics=[rmspbe,rmsve]",
    "adagrad": f"{PREDICTION} learner=td,tdrc,gemetd step_rule=adagrad",
    "divergence": f"{PREDICTION} task=baird learner=td alpha=0.01,0.5",
    "engines": f"{PREDICTION} learner=td lmbda=0.6 engine=lanes,arrays,numpy",
    "gymnasium table": f"{PREDICTION} task=gym task.id=FrozenLake-v1 learner=lstd task.target_epsilon=0.3",
}

_CONTROL = {
    "cliff": f"{CONTROL} task=cliff",
    "targets on the cliff": f"{CLIFF} target=one_step_q,sarsa,expected_sarsa,double_q,n_step_q",
    "targets": f"{MDP} target=one_step_q,sarsa,expected_sarsa,double_q,n_step_q",
    "grid, winners and comparisons": "task=random_mdp task.states=6 runs=3 fresh_runs=2 episodes=12 every=6 seed=7 "
    "target=sarsa,one_step_q exploration.epsilon=0.1,0.4 alpha=0.1,0.5 metrics=[return]",
    "traces": f"{MDP} target=one_step_q,sarsa,expected_sarsa lmbda=0.8 exploration.epsilon=0.3",
    "traces on the cliff": f"{CLIFF} target=one_step_q,sarsa,expected_sarsa lmbda=0.5 alpha=0.25 task.gamma=0.9,1",
    "gradient learners": f"{MDP} learner=gtd,tdrc target=one_step_q,sarsa,expected_sarsa lmbda=0,0.7 eta=0.5",
    "gradient learners on the cliff": f"{CLIFF} learner=gtd,tdrc",
    "gradient learners, n steps and replay": f"{MDP} learner=gtd,tdrc target=n_step_q agent.replay=0,2",
    "adagrad": f"{MDP} target=one_step_q learner=td,tdrc step_rule=adagrad lmbda=0,0.7",
    "adagrad with other weights": f"{MDP} step_rule=adagrad target=one_step_q,double_q agent.target_period=7",
    "replay": f"{MDP} target=one_step_q,expected_sarsa,double_q,n_step_q agent.replay=3 agent.replay_capacity=10,1000",
    "target network": f"{MDP} target=one_step_q,sarsa,expected_sarsa,double_q,n_step_q agent.target_period=1,7",
    "warm-up": f"{MDP} target=sarsa,n_step_q agent.warmup=40 {DECAY} exploration.decay_steps=100",
    "warm-up, replay and target network": f"{MDP} target=one_step_q,double_q agent.warmup=40 agent.replay=2 "
    f"agent.target_period=5 {DECAY} exploration.decay_episodes=10",
    "n-step Q": f"{MDP} target=n_step_q target.n=3 target.window=rollout,sliding target.cut=false,true "
    "agent.target_period=0,7 exploration.epsilon=0.4",
    "cut returns in replay": f"{MDP} target=n_step_q target.cut=true agent.replay=2 exploration.epsilon=0.4",
    "n-step Sarsa": f"{MDP} target=sarsa target.n=2,50 target.window=rollout,sliding",
    "time limit": f"{MDP} task.max_steps=4 target=one_step_q,sarsa,expected_sarsa,double_q,n_step_q",
    "time limit with traces": f"{MDP} task.max_steps=4 target=one_step_q,sarsa lmbda=0.8",
    "time limit with sliding windows": f"{MDP} task.max_steps=5 target=sarsa,n_step_q target.n=3 target.window=sliding",
    "greedy": f"{MDP} exploration=greedy agent.initial_value=0,5 target=one_step_q,expected_sarsa",
    "softmax": f"{MDP} exploration=softmax exploration.temperature=0,0.5 target=one_step_q,sarsa,expected_sarsa",
    "softmax with double Q": f"{CLIFF} exploration=softmax target=double_q",
    "softmax schedule": f"{CONTROL} task=cliff task.gamma=0.99 task.max_steps=50 exploration=softmax "
    "exploration.temperature=4 "
    "exploration.final_temperature=0.5 exploration.decay_steps=600 metrics=[return,temperature,policy_value]",
    "schedule by steps": f"{MDP} {DECAY} exploration.decay_steps=120 exploration.schedule=linear,exponential "
    "target=sarsa,expected_sarsa",
    "schedule by episodes": f"{CONTROL} task=max_bias {DECAY} exploration.decay_episodes=0,12 metrics=[epsilon,return]",
    "knots": f"{MDP} target=sarsa exploration.knots=[[0,1],[10,0.2],[20,0.6]] exploration.knot_unit=step,episode",
    "heads": f"{MDP} exploration=bootstrapped exploration.heads=3 exploration.mask_probability=1,0.5 "
    "exploration.prior_scale=0,2",
    "heads with each target": f"{MDP} exploration=bootstrapped exploration.heads=3 exploration.mask_probability=0.7 "
    "exploration.epsilon=0.2 target=sarsa,expected_sarsa,double_q,n_step_q",
    "heads, replay and target network": f"{MDP} exploration=bootstrapped exploration.heads=3 agent.replay=2 "
    "exploration.mask_probability=0.7 agent.target_period=7 target=one_step_q,double_q",
    "heads with a gradient learner": f"{MDP} exploration=bootstrapped exploration.heads=2 learner=tdrc",
    "deep_sea": DEEP_SEA,
    "deep_sea without heads": f"{CONTROL} task=deep_sea task.size=4 exploration=epsilon_greedy",
    "max_bias": f"{CONTROL} task=max_bias target=one_step_q,double_q,expected_sarsa,sarsa",
    "every metric": f"{CONTROL} task=random_mdp task.states=6 target=one_step_q,sarsa,double_q "
    f"metrics=[{EVERY_METRIC}]",
    "every metric with heads": f"{DEEP_SEA} exploration.epsilon=0.1 metrics=[{EVERY_METRIC}]",
    "evaluation": f"{CONTROL} task=random_mdp task.states=6 target=sarsa exploration=epsilon_greedy,bootstrapped "
    "exploration.evaluation_epsilon=0.3 agent.evaluation_episodes=3 agent.evaluation_steps=12 "
    "metrics=[evaluation_return,return] final_share=0.5",
    "dense features": f"{MDP} target=one_step_q task.feature_count=4 learner=td,tdrc lmbda=0,0.5",
    "divergence": f"{CONTROL} task=cliff task.max_steps=150 alpha=0.5,8 metrics=[return,rmsve]",
    "engines": f"{MDP} target=one_step_q lmbda=0.5 engine=arrays,numpy",
    "corridor": CORRIDOR,
    "corridor with action values": f"{CORRIDOR} learner=td",
    "actor": f"{CONTROL} task=random_mdp task.states=6 learner=actor_critic actor_alpha=0.2 entropy=0,0.1 target.n=1,4 "
    "target.window=rollout,sliding metrics=[return,policy_value,greedy_value]",
    "actor with adagrad, warm-up and time limit": f"{CONTROL} task=cliff learner=actor_critic step_rule=adagrad "
    "agent.warmup=30 task.max_steps=40 exploration.evaluation=greedy,sample metrics=[return,evaluation_return]",
    "frozen_lake": f"{CONTROL} task=frozen_lake agent.initial_value=0.5 metrics=[return,length,rmsve]",
    # With γ = 0.99, rounding decides which of Taxi's values are tied, and even the engines differ.
    "taxi": f"{CONTROL} task=taxi task.gamma=1 metrics=[return,length,rmsve]",
}

_OWN = {
    "task file": f"{PREDICTION} {FILE} learner=td,etd,gemetd",
    "task file in control": f"{CONTROL} {FILE} target=one_step_q,expected_sarsa metrics=[return,rmsve,greedy_value]",
    "task file with an actor": f"{CONTROL} {FILE} learner=actor_critic actor_alpha=0.2",
    "feature table": f"{PREDICTION} {FILE} task.features=features.csv learner=td",
    "feature table in control": f"{CONTROL} {FILE} task.features=features.csv target=sarsa",
    "features for each run": f"{PREDICTION} task.features=features.npy learner=td",
    "log": f"{FILE} task.log=log.csv learner=td,etd,gemetd,lstd lmbda=0.8 every=4",
    "log with n steps": f"{FILE} task.log=log.csv learner=td,gemetd target=n_step every=4",
    "Python task": f"{CONTROL} task=chain task.length=4,6",
    "learners": f"{PREDICTION} task=random_walk learner=true_online,weighted",
    # In control ρ is 1, as documented. So were π and μ, which was wrong, so no learner here reads those.
    "learners in control": f"{MDP} learner=true_online,by_ratio target=one_step_q,sarsa,expected_sarsa",
    "other defaults": f"{PREDICTION} task=walk7 learner=long_td exploration=fading",
    "other defaults in control": f"{MDP} exploration=fading target=cut_q",
}

# The tables name the four choices, and so the way of learning that each of these gets.
_HALF_SPECIFIED = [
    "task=frozen_lake metrics=[rmsve]",
    "task=frozen_lake metrics=[rmsve] learner=gemetd",
    "task=frozen_lake metrics=[rmsve] learner=td",
    "task=frozen_lake metrics=[rmsve] learner=gtd",
    "task=frozen_lake metrics=[rmsve] exploration=epsilon_greedy",
    "task=frozen_lake metrics=[rmsve] exploration=behavior",
    "task=frozen_lake metrics=[rmsve] target=one_step",
    "task=frozen_lake metrics=[rmsve] target=n_step",
    "task=frozen_lake metrics=[return] exploration=policy",
    FILE,
    f"{FILE} learner=td",
    f"{FILE} learner=tb",
    f"{FILE} exploration=epsilon_greedy",
    f"{FILE} exploration=greedy",
    f"{FILE} exploration=softmax",
    f"{FILE} target=sarsa",
    f"{FILE} target=advantage",
    f"{FILE} learner=weighted",
    "task=gym task.id=FrozenLake-v1 learner=td",
    "task=random_mdp",
    "task=random_mdp learner=tdrc exploration=epsilon_greedy",
    "task=random_mdp exploration=bootstrapped",
    "task=short_corridor metrics=[return]",
    "task=short_corridor metrics=[return] exploration=epsilon_greedy",
    "task=short_corridor metrics=[return] target=one_step_q",
    "task=cliff target=advantage",
    "task=cliff exploration=policy",
    "task=deep_sea learner=actor_critic",
    "task=deep_sea target=sarsa agent.replay=0",
    "task=collision exploration=epsilon_greedy",
    "task=chain",
]

EXACT = {
    **{f"prediction: {name}": command for name, command in _PREDICTION.items()},
    **{f"control: {name}": command for name, command in _CONTROL.items()},
    **{f"own: {name}": command for name, command in _OWN.items()},
    **{f"chosen: {command}": f"{BRIEF} {command}" for command in _HALF_SPECIFIED},
}

COMPARED_RUNS = 100  # of each of those in control, whose means are compared with the release's

# Simulated tasks, each with the runs that the test makes. More were recorded.
# They are tuned for little spread between runs, which keeps the test's tolerance narrow.
SAMPLED = {
    "mountain_car": ("task=mountain_car episodes=30 metrics=[length]", 8),
    "mountain_car with traces": ("task=mountain_car episodes=10 lmbda=0.9 alpha=0.25 metrics=[length]", 6),
    "cartpole": ("task=cartpole episodes=60 exploration.epsilon=0.5 task.tiles=2 alpha=0.25 metrics=[return]", 6),
    "pendulum": ("task=pendulum episodes=200 task.max_steps=50 task.tiles=4 actor_alpha=0.1 metrics=[return]", 6),
    "mountain_car_continuous": (
        "task=mountain_car_continuous episodes=20 task.max_steps=100 actor_alpha=0.1 exploration.noise=0.5 "
        "metrics=[return]",
        8,
    ),
    "pendulum by its id": (
        "task=gym task.id=Pendulum-v1 exploration=policy episodes=100 task.max_steps=20 metrics=[return]",
        6,
    ),
    "blackjack": ("task=gym task.id=Blackjack-v1 episodes=600 metrics=[return]", 6),
}
RECORDED_RUNS = 60

# These two wrote folder/, one after the other.
FOLDER_PREDICTION = "task=collision learner=gemetd,true_online alpha=0.01,0.02 runs=3 steps=200 every=100"
FOLDER_CONTROL = (
    "task=max_bias learner=td,weighted alpha=0.25,0.5 runs=3 episodes=20 every=10 metrics=[return,rmsve] "
    "agent.evaluate_every=10"
)
