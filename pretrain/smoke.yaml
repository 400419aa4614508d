# Every stage in about a minute, to prove an installation. The agent learns little.
goal: stone_pickaxe
world: {max_steps: 120}
record: {episodes: 12}
learner: {batch_size: 32}
pretrain: {updates: 300}
evaluate: {episodes: 4}
