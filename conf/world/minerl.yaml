name: minerl
id: MineRLObtainDiamond-v0
max_steps: 18000
frame_skip: 4
frame_stack: 2
gather_patience: 2400
make_patience: 60
rut_penalty: 0.0  # breaking a block takes many repeats of one action
timeout: 900  # a reset may have to launch the game
reads: [id, ports, timeout]
other_sections: {online: dqfd}
