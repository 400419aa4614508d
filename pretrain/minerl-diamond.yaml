# The chain to a diamond on MineRLObtainDiamond-v0. forge.steps=N adds forging.
# forger run recipe=minerl-diamond source=FOLDER_OF_THE_ZIPS
world: minerl
goal: diamond
pretrain: {updates: 40000}
evaluate: {episodes: 1000}
