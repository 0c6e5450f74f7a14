update: true_online.py:true_online
label: True online TD
modes: [prediction, action_values]
alpha: 0.1
lmbda: 0.8
action_values:
  update: true_online_cut.py:true_online_cut
