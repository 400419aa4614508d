# From logs to an iron pickaxe in Luanti, with MineRL's controls. It needs 'make install-luanti'.
world: luanti
record: {episodes: 120, stumble: 0.05}  # a random move starts a dig over, and a log takes 18 moves by hand
pretrain: {updates: 4000}
forge: {steps: 200000, validations: 1}
evaluate: {episodes: 200}
