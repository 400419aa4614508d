# From logs to a diamond in Luanti, with MineRL's controls. It needs 'make install-luanti'.
world: luanti
world.id: ObtainDiamond
record: {episodes: 60, stumble: 0.05}
corrections: 30  # a clone tunnels past ore that it sees
pretrain: {updates: 8000}
forge: {steps: 400000, validations: 1}
evaluate: {episodes: 100}
