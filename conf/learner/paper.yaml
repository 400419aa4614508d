# As published (Skrynnik et al., arXiv:2006.09939).
batch_size: 32
td_share: 1.0
td_weight: 1.0
margin_loss: hinge
optimiser: adam
max_gradient_norm: null
l2: 1.0e-5
weight_decay: 0.0
learning_rate: 1.0e-4
cosine_decay: false
target_every: 3000
mirror: false
priority_floor: 1.0
margin_priority: false
held_out: 0.0
