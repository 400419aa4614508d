# Crafter from its pixels on the general learner, which is told the screen's symmetries and cell size.
network: general
network.blocks: 0  # with this many demonstrations, the time is better spent on more updates
world.cell_size: 7
record: {episodes: 3000}
learner: {batch_size: 512, td_share: 0.03, gamma: 0.997, learning_rate: 0.008, weight_decay: 0.05}
pretrain: {updates: 10000}
evaluate: {episodes: 100}
