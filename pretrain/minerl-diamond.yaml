# The chain to a diamond on MineRLObtainDiamond-v0, with the learner of luanti-iron. forge.steps=N adds forging.
# forger run recipe=minerl-diamond source=FOLDER_OF_THE_ZIPS
world: minerl
goal: diamond
learner: {shift: 2, weight_decay: 0.3, rare_actions: 0.5}
control.temperature: 0.05
online.temperature: 0.05
pretrain: {updates: 40000}
evaluate: {episodes: 1000}
