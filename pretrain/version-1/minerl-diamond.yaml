# For runs that began with version 1 of the defaults.
world: minerl
network: minerl_dqfd
learner: paper
control: {temperature: 0.0, epsilon: 0.01}
goal: diamond
pretrain:
  item_updates: {log: 150000, cobblestone: 50000, iron_ore: 50000, diamond: 50000}
forge: {validation_episodes: 8}  # it runs once forge.steps is given
evaluate: {episodes: 1000}
