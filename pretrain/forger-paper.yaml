# The method as published, on Crafter, in the time that the quick start and a default forging take together.
network: minerl_dqfd
learner: paper
online: paper
online.start: 2000  # the paper waits for 20,000 transitions of an item, which this budget would hardly reach
control: {temperature: 0.0, epsilon: 0.01}
pretrain: {updates: 5000}
forge: {minutes: 13, validations: 2, validation_episodes: 64}
evaluate: {episodes: 500}
