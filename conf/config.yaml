# Every key here can be set on the command line. A task's `protocol` and a study come in between.
task: collision
network: none       # linear values; or mlp
experiment: null    # a study from conf/experiment

runs: 30
steps: 10000
episodes: null
seed: 0
every: null         # steps or episodes between curve points; about 200 points by default
measure_every: 1    # steps or episodes between measurements of the error
final_share: 0.01   # the end of a run that `final` averages
metrics: null       # the first one ranks the settings
step_rule: constant # or decay, adagrad, rmsprop, adam
engine: auto        # lanes, arrays, or numpy for a debugger

select: auc         # or final
fresh_runs: null    # reruns of each winner; by default as many as `runs`, and none for a method's only setting
curves: auto        # all: write every setting's curves and runs, however many
plots: auto         # the few figures that answer the command; or all, or false
out: null           # a new folder under outputs/ by default
threads: null       # the cores that this process may use by default
shards: null        # the number of jobs that a launcher gets
# samples: 50       # with interval(), the size of a random search; a learner may have a parameter of this name

# What neither the command nor the task chooses, for each way of learning.
modes:
  prediction: {learner: gemetd, exploration: behavior, target: one_step}
  action_values: {learner: td, exploration: epsilon_greedy, target: one_step_q, episodes: 500}
  discrete_actor: {learner: actor_critic, exploration: policy, target: advantage, episodes: 500}
  continuous_actor: {learner: actor_critic, exploration: epsilon_greedy, target: advantage, episodes: 500}
