# The method as published, on Crafter, cut down to about four minutes on two cores.
network: minerl_dqfd
learner: paper
online: paper
online.start: 500  # the paper waits for 20,000 transitions of an item, which this budget would never reach
online.forget_over: 500  # the paper's 50 visits are minutes of Minecraft each, and here would end before a target's first copy
control: {temperature: 0.0, epsilon: 0.01}
pretrain: {updates: 2000, tune: []}
forge: {minutes: 2, validations: 1, validation_episodes: 32}
evaluate: {episodes: 100}
