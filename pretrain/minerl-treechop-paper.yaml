# One flat agent on MineRLTreechop-v0, with the paper's network, settings and budgets.
# forger run recipe=minerl-treechop-paper source=MineRLTreechop-v0.zip
world: minerl
world.id: MineRLTreechop-v0
world.max_steps: 8000
world.rut_penalty: 0.0
network: tf1_minerl_dqfd
learner: paper
online: paper
control: {mode: strict, temperature: 0.0, epsilon: 0.01}
chain: minerl-treechop
pretrain: {updates: 100000}
forge: {steps: 4000000}  # a million decisions of four frames
evaluate: {episodes: 100}
