"""Tasks: the worlds that agents learn in. Each YAML file in conf/task names a function here that builds one.

The built-in tasks:
    Finite, for prediction    baird, chains, collision, rooms, random_mdp
    Finite, for control       access_control, cliff, catch, deep_sea, max_bias, short_corridor, three_state
    Simulated                 mountain_car, mountain_car_continuous, cartpole, acrobot, pendulum

Users' own tasks:
    arrays, file              A finite MDP from Python (`rlrun.MDP`), or from YAML or JSON
    definition                The checks that such an MDP must pass
    simulation                A simulator from Python functions (`rlrun.Simulation`)
    gym/                      Any Gymnasium environment
    inputs/                   Readers for task files, feature tables, logs and arrays

The machinery:
    task                      The records that a task's function returns. Start reading here
    model, simulator          The two kinds of world: a table of outcomes, or dynamics that are stepped
    exact                     True values and state distributions, solved from a model
    rates                     The same for a continuing task with no discount: reward rates and differential values
    environment               Either kind of world, as one stream of steps
    features/                 What a learner sees of a state
    spaces                    Observations and actions as a user meets them, with a trained agent
    global_state              Seeds the global generators that users' code can reach
"""
