name: atari
max_steps: 27000  # the stock environment's 108,000 frames
inventory: rewards
frame_stack: 2
copies: 16
rewindable: true
rut_penalty: 0.0  # waiting can be the skill
reads: [id, arguments, inventory, demonstrator, layout, timeout, symmetries]
other_sections:
  recipe: atari
  network.memory: false  # a few long games would be learned by heart
  online: ppo
  online.temperature: 0.1  # as it was cloned
  online.final_temperature: 0.05
  online.gamma: 0.995  # a subtask takes hundreds of decisions
  online.waypoints: true
  online.trace: 0.9
  online.learning_rate: 2.0e-4
  online.batch_size: 512
  online.updates_per_step: 0.004
  online.capacity: 16000
  online.forget_over: 200
  online.final_demo_share: 0.0  # or it would learn a person's slips by heart
  online.retries: 2
  control.temperature: 0.1
  speed: 15  # as the console runs
