# From logs to an iron pickaxe in Luanti, with MineRL's controls. It needs 'make install-luanti'.
world: luanti
record: {episodes: 120, stumble: 0.05}  # a random move starts a dig over, and a log takes 18 moves by hand
# Nine moves in ten go on digging or walking, and about one in an episode turns to an ore.
learner: {shift: 2, weight_decay: 0.3, rare_actions: 0.5}
control.temperature: 0.05
online: {temperature: 0.05, learning_rate: 0.0003, demo_share: 0.5, td_weight: 1.0}
pretrain: {updates: 4000}
forge: {steps: 200000, validations: 1, validation_episodes: 30}  # a handful can't tell a worse agent from the start
evaluate: {episodes: 200}
