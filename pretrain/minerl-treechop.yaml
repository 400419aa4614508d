# Logs on MineRLTreechop-v0, with the learner of luanti-treechop. forge.steps=N adds forging.
# forger run recipe=minerl-treechop source=MineRLTreechop-v0.zip
world: minerl
world.id: MineRLTreechop-v0
world.max_steps: 8000
chain: minerl-treechop
learner.rare_actions: 0.0  # with an axe in a forest, no move is rare
control.temperature: 0.03
pretrain: {updates: 20000}
world.rut_penalty: 0.003  # the axe is quick, so a long repeat is a rut
evaluate: {episodes: 100}
