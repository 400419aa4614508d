# Crafter, from nothing to an agent that mines diamonds. About five minutes on two cores.
record: {episodes: 400}
learner: {batch_size: 256, td_share: 0.06, gamma: 0.997}
pretrain: {updates: 3500}
evaluate: {episodes: 100}
