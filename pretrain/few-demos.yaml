# Crafter from 10 demonstrations and 200,000 steps of Q-learning, with no restores. About ten minutes.
record: {episodes: 10}
network.channels: 64
# Small batches and a strong decay keep a clone of so few steps from learning them by heart.
learner: {batch_size: 32, td_share: 0.125, gamma: 0.99, learning_rate: 0.003, weight_decay: 1.0, held_out: 0.0}
pretrain: {updates: 1000}
online: dqfd
online.retries: 0
online.updates_per_step: 0.015
forge: {steps: 200000}
evaluate: {episodes: 500}
