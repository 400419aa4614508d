# Crafter, from nothing to an agent that forges an iron pickaxe. About five minutes on two cores.
record: {episodes: 400}
pretrain: {updates: 7000}
evaluate: {episodes: 100}
