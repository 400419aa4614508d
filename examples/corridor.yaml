# forger run recipe=examples/corridor.yaml
world: custom
world.id: examples/corridor.py:Corridor
world.demonstrator: examples/corridor.py:demonstrator
world.max_steps: 30
record: {episodes: 20}
pretrain: {updates: 300}
