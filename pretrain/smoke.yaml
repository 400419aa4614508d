# Every stage in about a minute, to prove an installation. The agent learns little.
goal: stone_pickaxe
world: {max_steps: 120}
record: {episodes: 12}
learner: {batch_size: 32}
pretrain: {updates: 300}
online: {round: 8, batch_size: 32, updates_per_step: 0.008}
forge: {steps: 2500, validations: 1, validation_episodes: 4}
evaluate: {episodes: 4}
