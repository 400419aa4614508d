world:
  name: gymnasium
  max_steps: 10
  rules: null
  frame_skip: 1
  frame_stack: 1
  gather_patience: 150
  make_patience: 20
  rut_penalty: 0.0
  copies: 1
  id: CartPole-v1
  arguments: {}
  observe: []
  inventory: null
  demonstrator: null
  layout: '{"parts": [[[], "vector", [4], 0]], "actions": ["0", "1"]}'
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
  batch_size: 2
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
  demo_share: 0.1
  forget_over: 50
  loss: advantage
  batch_size: 2
  td_share: 0.02
  learning_rate: 0.0004
  weight_decay: 0.0
  updates_per_step: 0.2
  round: 1
  retries: 1
  capacity: 30
  start: 5
  priority_floor: 0.05
  importance_exponent: 1.0
  net_gains: true
  harm_penalty: 0.1
  temperature: 0.12
  epsilon: 0.0
  final_epsilon: 0.0
  trace: 0.85
  clip: 0.3
  value_weight: 0.3
control:
  mode: adaptive
  temperature: 0.03
  epsilon: 0.0
  noise: false
workers:
  count: null
logger:
  name: none
  entity: null
  project: forger
record:
  episodes: 400
  stumble: 0.08
  player: scripted
  corrupt: 0.0
pretrain:
  updates: 2
  item_updates: {}
forge:
  steps: 25
  minutes: null
  validations: 1
  validation_episodes: 1
evaluate:
  episodes: 1
recipe: quickstart
run_dir: null
source: null
demos: demos.h5
goal: null
chain: null
trust: false
seed: 0
