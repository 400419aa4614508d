# Crafter, from nothing to an agent that mines diamonds. A few minutes on two cores.
record: {episodes: 400}
learner: {batch_size: 256, td_share: 0.06, gamma: 0.997}
pretrain: {updates: 3500}
evaluate: {episodes: 100}
with_network:
  sketch:  # Muon gets as far in half the rows
    learner: {batch_size: 512, td_share: 0.03, optimiser: muon, max_gradient_norm: 1.0, learning_rate: 0.006, weight_decay: 0.5}
    pretrain: {updates: 1000}
