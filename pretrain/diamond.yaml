# Crafter with more demonstrations and training than the quick start, scored on 1,000 worlds.
record: {episodes: 1000}
pretrain: {updates: 3000}
evaluate: {episodes: 1000}
