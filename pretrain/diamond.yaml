# Crafter with more demonstrations and training than the quick start, scored on 1,000 worlds. About 15 minutes on two cores.
record: {episodes: 1000}
learner: {batch_size: 256, td_share: 0.06, gamma: 0.997}
pretrain: {updates: 8000}
evaluate: {episodes: 1000}
