# From logs to a diamond in Luanti, with MineRL's controls. It needs 'make install-luanti'.
world: luanti
world.id: ObtainDiamond
record: {episodes: 100, stumble: 0.02}
corrections: 20  # a clone digs at the air, and tunnels past ore that it sees
correction_rounds: 4
pretrain: {updates: 6000}
evaluate: {episodes: 100}
