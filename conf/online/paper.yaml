# As published (Skrynnik et al., arXiv:2006.09939).
schedule: linear
forget_over: 50
loss: td
batch_size: 32
td_share: 1.0
learning_rate: 1.0e-4
updates_per_step: 0.3
round: 8
retries: 0
capacity: 450000
start: 20000
priority_floor: 0.001
importance_exponent: 0.4
temperature: 0.0
epsilon: 0.1
final_epsilon: 0.01
harm_penalty: 0.0
