# Crafter on the general learner, which takes the image and the inventory as it would from any world.
network: general
network.blocks: 0  # with this many demonstrations, the time is better spent on more updates
record: {episodes: 3000}
learner: {batch_size: 512, td_share: 0.03, gamma: 0.997, learning_rate: 0.01, weight_decay: 0.05, mirror: false}
pretrain: {updates: 7000}
evaluate: {episodes: 100}
