# The ForgER++ chain: one human demonstration's, as ForgER's authors edited it by hand.
# The second iron_ore step is met already. It is there to place the furnace.
subtasks:
  - {item_name: log, item_count: 7}
  - {item_name: planks, item_count: 28, actions: [{name: craft, target: planks}]}
  - {item_name: crafting_table, item_count: 1, actions: [{name: craft, target: crafting_table}]}
  - {item_name: stick, item_count: 8, actions: [{name: craft, target: stick}]}
  - item_name: wooden_pickaxe
    item_count: 1
    actions: [{name: place, target: crafting_table}, {name: nearbyCraft, target: wooden_pickaxe}]
  - {item_name: crafting_table, item_count: 1, actions: [{name: craft, target: crafting_table}]}
  - {item_name: cobblestone, item_count: 14, actions: [{name: equip, target: wooden_pickaxe}]}
  - {item_name: crafting_table, item_count: 1, actions: [{name: craft, target: crafting_table}]}
  - item_name: stone_pickaxe
    item_count: 1
    actions: [{name: place, target: crafting_table}, {name: nearbyCraft, target: stone_pickaxe}]
  - {item_name: iron_ore, item_count: 3, actions: [{name: equip, target: stone_pickaxe}]}
  - {item_name: crafting_table, item_count: 1, actions: [{name: craft, target: crafting_table}]}
  - item_name: furnace
    item_count: 1
    actions: [{name: place, target: crafting_table}, {name: nearbyCraft, target: furnace}]
  - {item_name: iron_ore, item_count: 3, actions: [{name: place, target: furnace}]}
  - {item_name: iron_ingot, item_count: 3, actions: [{name: nearbySmelt, target: iron_ingot}]}
  - {item_name: iron_pickaxe, item_count: 1, actions: [{name: nearbyCraft, target: iron_pickaxe}]}
  - {item_name: diamond, item_count: 1, actions: [{name: equip, target: iron_pickaxe}]}
