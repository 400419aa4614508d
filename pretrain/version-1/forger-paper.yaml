# For runs that began with version 1 of the defaults.
network: minerl_dqfd
learner: paper
online: paper
online.start: 500  # the paper waits for 20,000 transitions of an item, which this budget would never reach
control: {temperature: 0.0, epsilon: 0.01}
pretrain: {updates: 2000, tune: []}
forge: {minutes: 2, validations: 1, validation_episodes: 32}
evaluate: {episodes: 100}
