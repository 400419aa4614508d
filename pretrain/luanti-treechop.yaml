# Logs in Luanti, with MineRL's controls: 40 seconds of game with an iron axe. It needs 'make install-luanti'.
world: luanti
world.id: Treechop
world.max_steps: 800
goal: log
chain: minerl-treechop
record: {episodes: 150, stumble: 0.1}
learner.rare_actions: 0.0  # with an axe in a forest, no move is rare
control.temperature: 0.03
pretrain: {updates: 3000}
world.rut_penalty: 0.003  # the axe is quick, so a long repeat is a rut
evaluate: {episodes: 100}
