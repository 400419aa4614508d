world:
  name: minerl
  max_steps: 8000
  rules: null
  frame_skip: 4
  frame_stack: 2
  gather_patience: 2400
  make_patience: 60
  rut_penalty: 0.0
  copies: 32
  timeout: 900.0
  id: MineRLTreechop-v0
  arguments: {}
  observe: []
  inventory: null
  demonstrator: null
  layout: null
  ports: []
network:
  name: tf1_minerl_dqfd
  shared: false
  noisy: true
  dueling: mean
  channels: 32
  hidden: 256
  trunk: null
learner:
  batch_size: 32
  td_share: 1.0
  td_weight: 1.0
  augmentation: 0.25
  gamma: 0.99
  n_step: 10
  huber_delta: 0.4
  margin_loss: hinge
  margin: 0.4
  temperature: 0.1
  l2: 1.0e-05
  weight_decay: 0.0
  learning_rate: 0.0001
  cosine_decay: false
  target_every: 3000
  priority_exponent: 0.6
  priority_floor: 1.0
  margin_priority: false
  importance_exponent: 0.4
  mirror: false
online:
  schedule: linear
  demo_share: 0.06
  making_share: 0.5
  forget_over: 50
  loss: td
  batch_size: 32
  td_share: 1.0
  learning_rate: 0.0001
  weight_decay: 0.0
  gamma: 0.99
  updates_per_step: 0.3
  round: 8
  retries: 0
  rewind: 15
  capacity: 450000
  memory_gib: null
  start: 20000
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
  mode: strict
  temperature: 0.0
  epsilon: 0.01
  noise: false
workers:
  name: local
  count: null
  address: auto
logger:
  name: none
  entity: null
  project: forger
record:
  episodes: 400
  stumble: 0.04
  player: scripted
  corrupt: 0.0
pretrain:
  updates: 100000
  item_updates: {}
forge:
  steps: null
  minutes: null
  validations: 2
  validation_episodes: 8
evaluate:
  episodes: 100
recipe: minerl-treechop
run_dir: null
source: null
demos: null
goal: null
chain: minerl-treechop
trust: false
checkpoint_every: 120.0
seed: 0
