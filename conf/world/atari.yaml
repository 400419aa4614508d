name: atari
max_steps: 27000  # the stock environment's 108,000 frames
inventory: rewards
frame_stack: 2
copies: 8
rewindable: true
rut_penalty: 0.0  # waiting can be the skill
reads: [id, arguments, inventory, demonstrator, layout, timeout, symmetries]
other_sections:
  recipe: atari
  network.memory: false  # a few long games would be learned by heart
  online: dqfd
  control.temperature: 0.1
  speed: 15  # as the console runs
