# Crafter from 10 demonstrations and 200,000 steps of Q-learning, with no restores. About five minutes.
record: {episodes: 10}
# Small batches and a strong decay keep a clone of so few steps from learning them by heart.
learner: {batch_size: 32, td_share: 0.125, gamma: 0.99, learning_rate: 0.003, weight_decay: 1.0, held_out: 0.0}
pretrain: {updates: 1000}
online: dqfd
online.retries: 0
online.updates_per_step: 0.015
# Ten games are soon outgrown, so they are forgotten early, and the agent's own good moves count for more.
online.forget_over: 30
online.demo_share: 0.06
online.self_imitation: 2.0
online.learning_rate: 0.003
online.gamma: 0.97
forge: {steps: 200000}
evaluate: {episodes: 500}
