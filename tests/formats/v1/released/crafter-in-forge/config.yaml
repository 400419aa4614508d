world:
  name: crafter
  max_steps: 30
  rules: null
  frame_skip: 1
  frame_stack: 1
  gather_patience: 400
  make_patience: 20
  rut_penalty: 0.03
  copies: 2
  timeout: 60.0
  id: null
  arguments: {}
  observe: []
  inventory: null
  demonstrator: null
  layout: null
  ports: []
network:
  name: sketch
  shared: true
  noisy: false
  dueling: max
  channels: 4
  hidden: 4
  trunk: null
learner:
  batch_size: 8
  td_share: 0.125
  td_weight: 1.0
  augmentation: 0.25
  gamma: 0.99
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
  schedule: floor
  demo_share: 0.06
  making_share: 0.5
  forget_over: 200
  loss: advantage
  batch_size: 8
  td_share: 0.0
  learning_rate: 0.0006
  weight_decay: 0.0
  gamma: 0.99
  updates_per_step: 0.05
  round: 2
  retries: 2
  rewind: 15
  capacity: 200
  memory_gib: null
  start: 10
  priority_floor: 0.05
  importance_exponent: 1.0
  net_gains: true
  harm_penalty: 0.2
  waste_penalty: 0.08
  death_penalty: 2.0
  time_penalty: 0.005
  temperature: 0.12
  epsilon: 0.0
  final_epsilon: 0.0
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
  steps: 240
  minutes: null
  validations: 1
  validation_episodes: 1
evaluate:
  episodes: 2
recipe: smoke
run_dir: null
source: null
demos: null
goal: wood
chain: null
trust: false
checkpoint_every: 120.0
seed: 0
