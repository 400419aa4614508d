# Minecraft 1.11.2 as MineRL 0.4.4 plays it. The format is described in docs/formats.md.
version: 1
goal: diamond
most_held: 2304
commands: issued

# In the order that the original's integer targets count, from 1.
targets:
  craft: [torch, stick, planks, crafting_table]
  nearbyCraft: [wooden_axe, wooden_pickaxe, stone_axe, stone_pickaxe, iron_axe, iron_pickaxe, furnace]
  nearbySmelt: [iron_ingot, coal]
  place: [dirt, stone, cobblestone, crafting_table, furnace, torch]
  equip: [air, wooden_axe, wooden_pickaxe, stone_axe, stone_pickaxe, iron_axe, iron_pickaxe]

gather:
  log: {}
  dirt: {}
  cobblestone: {tools: [wooden_pickaxe, stone_pickaxe, iron_pickaxe]}
  stone: {tools: [wooden_pickaxe, stone_pickaxe, iron_pickaxe]}
  coal: {tools: [wooden_pickaxe, stone_pickaxe, iron_pickaxe]}
  iron_ore: {tools: [stone_pickaxe, iron_pickaxe]}
  diamond: {tools: [iron_pickaxe]}

make:
  planks: {verb: craft, uses: {log: 1}, gives: 4}
  stick: {verb: craft, uses: {planks: 2}, gives: 4}
  crafting_table: {verb: craft, uses: {planks: 4}}
  torch: {verb: craft, uses: {coal: 1, stick: 1}, gives: 4}
  wooden_axe: {verb: nearbyCraft, uses: {planks: 3, stick: 2}, near: [crafting_table]}
  wooden_pickaxe: {verb: nearbyCraft, uses: {planks: 3, stick: 2}, near: [crafting_table]}
  stone_axe: {verb: nearbyCraft, uses: {cobblestone: 3, stick: 2}, near: [crafting_table]}
  stone_pickaxe: {verb: nearbyCraft, uses: {cobblestone: 3, stick: 2}, near: [crafting_table]}
  iron_axe: {verb: nearbyCraft, uses: {iron_ingot: 3, stick: 2}, near: [crafting_table]}
  iron_pickaxe: {verb: nearbyCraft, uses: {iron_ingot: 3, stick: 2}, near: [crafting_table]}
  furnace: {verb: nearbyCraft, uses: {cobblestone: 8}, near: [crafting_table]}
  iron_ingot: {verb: nearbySmelt, uses: {iron_ore: 1}, near: [furnace], heat: 200}

place:
  dirt: {dirt: 1}
  stone: {stone: 1}
  cobblestone: {cobblestone: 1}
  crafting_table: {crafting_table: 1}
  furnace: {furnace: 1}
  torch: {torch: 1}

# Ticks of heat from one item. A repair that lacks fuel adds the first of them.
fuel: {planks: 300, coal: 1600, log: 300, wooden_axe: 200, wooden_pickaxe: 200, crafting_table: 300, stick: 100}
