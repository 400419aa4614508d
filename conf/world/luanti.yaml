name: luanti
id: ObtainIronPickaxe
max_steps: 6000
frame_skip: 4
frame_stack: 2
gather_patience: 2400
make_patience: 60
rut_penalty: 0.002  # no more, since breaking a block takes many repeats of one action
reads: [id, timeout, program, game]
like: minerl
other_sections:  # over those of minerl
  recipe: luanti-iron
  goal: iron_pickaxe
  online.saved_starts: false  # a restore costs as much as a reset, and the openings are short
by_id:
  ObtainDiamond:
    world.max_steps: 18000
    goal: diamond
    recipe: luanti-diamond
    online.saved_starts: true
    online.round: 4
