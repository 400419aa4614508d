world:
  name: custom
  max_steps: 4
  rules: null
  frame_skip: 1
  frame_stack: 1
  gather_patience: 150
  make_patience: 20
  rut_penalty: 0.0
  copies: 1
  timeout: 60.0
  id: own_worlds:Slow
  arguments: {}
  observe: []
  inventory: null
  demonstrator: own_worlds:press_the_lit
  layout: '{"parts": [[[], "vector", [3], 0]], "actions": ["first", "second", "third"]}'
  ports: []
network:
  name: general
  shared: true
  noisy: false
  dueling: max
  channels: 32
  hidden: 4
  trunk: null
learner:
  batch_size: 8
  td_share: 0.06
  td_weight: 1.0
  augmentation: 0.25
  gamma: 0.997
  n_step: 10
  huber_delta: 0.4
  margin_loss: soft
  margin: 0.4
  temperature: 0.1
  l2: 1.0e-06
  weight_decay: 0.05
  learning_rate: 0.002
  cosine_decay: true
  target_every: 250
  priority_exponent: 0.6
  priority_floor: 0.2
  margin_priority: true
  importance_exponent: 0.4
  mirror: true
online:
  schedule: linear
  demo_share: 0.06
  making_share: 0.5
  forget_over: 50
  loss: td
  batch_size: 8
  td_share: 1.0
  learning_rate: 0.0001
  weight_decay: 0.0
  gamma: 0.99
  updates_per_step: 0.3
  round: 4
  retries: 0
  rewind: 15
  capacity: 40
  memory_gib: null
  start: 5
  priority_floor: 0.001
  importance_exponent: 0.4
  net_gains: false
  harm_penalty: 0.0
  waste_penalty: 0.0
  death_penalty: 0.0
  time_penalty: 0.0
  temperature: 0.0
  epsilon: 0.1
  final_epsilon: 0.01
  trace: 0.6
  clip: 0.3
  value_weight: 0.75
control:
  mode: adaptive
  temperature: 0.03
  epsilon: 0.0
  noise: false
workers:
  name: local
  count: 1
  address: auto
logger:
  name: none
  entity: null
  project: forger
record:
  episodes: 2
  stumble: 0.04
  player: scripted
  corrupt: 0.0
pretrain:
  updates: 6
  item_updates: {}
forge:
  steps: 60
  minutes: null
  validations: 2
  validation_episodes: 1
evaluate:
  episodes: 3
recipe: quickstart
run_dir: null
source: null
demos: null
goal: null
chain: null
trust: false
checkpoint_every: 120.0
seed: 0
