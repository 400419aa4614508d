# Crafter, from nothing to an agent that mines diamonds. A few minutes on two cores.
record: {episodes: 400}
pretrain: {updates: 1000}
evaluate: {episodes: 100}
