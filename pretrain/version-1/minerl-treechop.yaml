# For runs that began with version 1 of the defaults.
world: minerl
world.id: MineRLTreechop-v0
world.max_steps: 8000
network: tf1_minerl_dqfd
learner: paper
control: {mode: strict, temperature: 0.0, epsilon: 0.01}
chain: minerl-treechop
pretrain: {updates: 100000}
forge: {validation_episodes: 8}  # it runs once forge.steps is given
evaluate: {episodes: 100}
