name: crafter
max_steps: 1000
gather_patience: 400  # a search may take in a night's sleep
other_sections:
  recipe: quickstart
  network: equivariant
  online.making_share: 0.5  # or the stone pickaxe's sub-agent unlearns the sword that later ones need
  online.saved_starts: false  # episodes are short, and it pays more to meet a new world in each
  online.retries: 2
  online.harm_penalty: 0.2
  online.waste_penalty: 0.08
  online.death_penalty: 2.0
  online.time_penalty: 0.005
