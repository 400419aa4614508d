name: minerl
id: MineRLObtainDiamond-v0
max_steps: 18000
frame_skip: 4
frame_stack: 2
gather_patience: 2400
make_patience: 60
rut_penalty: 0.002  # no more, since breaking a block takes many repeats of one action
timeout: 900  # a reset may have to launch the game
reads: [id, ports, timeout]
other_sections:
  recipe: minerl-diamond
  online: dqfd
  # Nine moves in ten go on digging or walking, and about one in an episode turns to an ore.
  learner.rare_actions: 0.5
  network.memory: false  # it would learn to repeat its last move
  learner.shift: 2
  learner.weight_decay: 0.3
  control.temperature: 0.05
  online.temperature: 0.05
  online.learning_rate: 0.0003
  online.demo_share: 0.5
  online.td_weight: 1.0
