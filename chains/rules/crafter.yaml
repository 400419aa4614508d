# Crafter 1.8.3. The format is described in docs/formats.md.
version: 1
goal: diamond
most_held: 9
commands: learned

gather:
  sapling: {}
  wood: {}
  stone: {tools: [wood_pickaxe]}
  coal: {tools: [wood_pickaxe]}
  iron: {tools: [stone_pickaxe]}
  diamond: {tools: [iron_pickaxe]}

make:
  wood_pickaxe: {verb: make, uses: {wood: 1}, near: [table]}
  stone_pickaxe: {verb: make, uses: {wood: 1, stone: 1}, near: [table]}
  iron_pickaxe: {verb: make, uses: {wood: 1, coal: 1, iron: 1}, near: [table, furnace]}
  wood_sword: {verb: make, uses: {wood: 1}, near: [table]}
  stone_sword: {verb: make, uses: {wood: 1, stone: 1}, near: [table]}
  iron_sword: {verb: make, uses: {wood: 1, coal: 1, iron: 1}, near: [table, furnace]}

place:
  stone: {stone: 1}
  table: {wood: 2}
  furnace: {stone: 4}
  plant: {sapling: 1}

needs:
  drink: {at: 2, until: 9}
  food: {at: 1, until: 5}
