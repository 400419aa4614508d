name: minerl-obf
id: MineRLObtainDiamondVectorObf-v0
max_steps: 18000
inventory: rewards
frame_skip: 4
frame_stack: 2
action_clusters: 64
rewindable: false
rut_penalty: 0.0  # breaking a block takes many repeats of one action
timeout: 900  # a reset may have to launch the game
reads: [id, layout, ports, timeout]
other_sections: {online: dqfd}
