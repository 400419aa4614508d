-- The blocks, under MineRL's names. Those of `default` have Minetest Game's looks and hardness.

local BLOCKS = {
	air = {node = "forger:air"},
	grass = {node = "default:dirt_with_grass", drops = "dirt"},
	dirt = {node = "default:dirt", drops = "dirt"},
	log = {node = "default:tree", drops = "log"},
	leaves = {node = "default:leaves"},
	stone = {node = "default:stone", drops = "cobblestone"},
	cobblestone = {node = "default:cobble", drops = "cobblestone"},
	coal = {node = "default:stone_with_coal", drops = "coal"},
	iron_ore = {node = "default:stone_with_iron", drops = "iron_ore"},
	diamond = {node = "default:stone_with_diamond", drops = "diamond"},
	furnace = {node = "default:furnace", drops = "furnace"},
	crafting_table = {node = "forger:crafting_table", drops = "crafting_table"},
	bedrock = {node = "forger:bedrock"},
}

-- The air shines, or a tunnel would be black.
minetest.register_node("forger:air", {
	drawtype = "airlike",
	paramtype = "light",
	light_source = minetest.LIGHT_MAX,
	walkable = false,
	pointable = false,
})
minetest.register_node("forger:crafting_table", {
	tiles = {"default_chest_top.png", "default_wood.png"},
	groups = {choppy = 2, oddly_breakable_by_hand = 1},
})
-- It looks like stone, but has faces even inside the rock.
minetest.register_node("forger:faced_stone", {drawtype = "nodebox", tiles = {"default_stone.png"}})
minetest.register_node("forger:bedrock", {tiles = {"default_obsidian.png"}})

forger.blocks, forger.block_with_id = BLOCKS, {}
for name, block in pairs(BLOCKS) do
	block.name, block.id = name, minetest.get_content_id(block.node)
	block.groups = minetest.registered_nodes[block.node].groups
	forger.block_with_id[block.id] = block
end
