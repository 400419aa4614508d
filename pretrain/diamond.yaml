# Crafter with more demonstrations and training than the quick start, scored on 1,000 worlds. About ten minutes on one core.
record: {episodes: 1000}
learner: {batch_size: 256, td_share: 0.06, gamma: 0.997}
pretrain: {updates: 8000}
evaluate: {episodes: 1000}
