# The chain to a diamond on MineRLObtainDiamond-v0, with the paper's network, settings and budgets.
# forger run recipe=minerl-diamond-paper source=FOLDER_OF_THE_ZIPS
world: minerl
world.rut_penalty: 0.0
network: minerl_dqfd
learner: paper
online: paper
control: {temperature: 0.0, epsilon: 0.01}
goal: diamond
pretrain:
  item_updates: {log: 150000, cobblestone: 50000, iron_ore: 50000, diamond: 50000}
warm_up: {id: MineRLTreechop-v0, chain: minerl-treechop, steps: 2000000}  # 250 episodes of 8,000 frames
forge: {steps: 4000000}  # a million decisions of four frames
evaluate: {episodes: 1000}
