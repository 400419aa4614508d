-- What is held, and MineRL's commands that change it. Each fails silently.

local TOOLS = {
	air = "",
	wooden_axe = "default:axe_wood",
	stone_axe = "default:axe_stone",
	iron_axe = "default:axe_steel",
	wooden_pickaxe = "default:pick_wood",
	stone_pickaxe = "default:pick_stone",
	iron_pickaxe = "default:pick_steel",
}
local RECIPES = {
	craft = {
		planks = {uses = {log = 1}, gives = 4},
		stick = {uses = {planks = 2}, gives = 4},
		crafting_table = {uses = {planks = 4}},
		torch = {uses = {coal = 1, stick = 1}, gives = 4},
	},
	nearbyCraft = {furnace = {uses = {cobblestone = 8}}},
	nearbySmelt = {iron_ingot = {uses = {iron_ore = 1}, heat = 200}},
}
for grade, material in pairs({wooden = "planks", stone = "cobblestone", iron = "iron_ingot"}) do
	RECIPES.nearbyCraft[grade .. "_axe"] = {uses = {[material] = 3, stick = 2}}
	RECIPES.nearbyCraft[grade .. "_pickaxe"] = {uses = {[material] = 3, stick = 2}}
end
local STATIONS = {nearbyCraft = "crafting_table", nearbySmelt = "furnace"}
local FUEL = {coal = 1600, log = 300, planks = 300, crafting_table = 300, wooden_axe = 200, wooden_pickaxe = 200, stick = 100}

local inventory = {}
forger.inventory = inventory

function inventory.count(item)
	return inventory.counts[item] or 0
end

-- A new item takes the first slot that is empty.
function inventory.add(item, amount)
	if inventory.count(item) == 0 then
		local slots, slot = inventory.slots, 1
		while slots[slot] and inventory.count(slots[slot]) > 0 do
			slot = slot + 1
		end
		slots[slot] = item
	end
	inventory.counts[item] = inventory.count(item) + amount
end

function inventory.reset(stacks)
	inventory.counts, inventory.in_hand, inventory.slots, inventory.heat = {}, "air", {}, 0
	for _, stack in ipairs(stacks) do
		inventory.add(stack[1], stack[2])
		inventory.equip(stack[1])
	end
end

function inventory.equip(tool)
	if tool == "air" or TOOLS[tool] and inventory.count(tool) > 0 then
		inventory.in_hand = tool
	end
end

-- Those of the tool in hand, and of the hand itself.
function inventory.capabilities()
	local tool = inventory.count(inventory.in_hand) > 0 and inventory.in_hand or "air"
	return ItemStack(TOOLS[tool]):get_tool_capabilities(), ItemStack(""):get_tool_capabilities()
end

-- Fuel is not chosen: whatever comes first in the slots burns.
local function burn(wanted)
	for _, item in ipairs(inventory.slots) do
		while inventory.heat < wanted and FUEL[item] and inventory.count(item) > 0 do
			inventory.add(item, -1)
			inventory.heat = inventory.heat + FUEL[item]
		end
	end
	if inventory.heat < wanted then
		return false
	end
	inventory.heat = inventory.heat - wanted
	return true
end

function inventory.make(verb, item, can_use)
	local recipe = RECIPES[verb][item]
	if not recipe or STATIONS[verb] and not can_use(STATIONS[verb]) then
		return
	end
	for part, amount in pairs(recipe.uses) do
		if inventory.count(part) < amount then
			return
		end
	end
	if burn(recipe.heat or 0) then
		for part, amount in pairs(recipe.uses) do
			inventory.add(part, -amount)
		end
		inventory.add(item, recipe.gives or 1)
	end
end
