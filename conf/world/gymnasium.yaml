name: gymnasium
max_steps: 10000
copies: 16
rut_penalty: 0.0  # repeating an action may be just what the task needs
reads: [id, arguments, observe, inventory, demonstrator, layout, timeout, health, rewindable, symmetries]
other_sections: {online: dqfd}
