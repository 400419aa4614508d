name: crafter
max_steps: 1000
gather_patience: 400  # a search may take in a night's sleep
