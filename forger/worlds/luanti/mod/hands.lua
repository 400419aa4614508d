-- Digging, placing, and the stations that were placed.

local blocks, terrain, body, inventory = forger.blocks, forger.terrain, forger.body, forger.inventory

local TICKS_A_SECOND, REACH, STATION_REACH = 20, 4.5, 5

local hands = {}
forger.hands = hands

function hands.reset()
	hands.digging, hands.progress = nil, 0
end

local function under_the_crosshair()
	return terrain.trace(body.eyes(), (body.axes()), REACH)
end

-- Nil for a block that neither the tool nor the hand can dig.
local function ticks_to_dig(block)
	for _, capabilities in ipairs({inventory.capabilities()}) do
		local dig = minetest.get_dig_params(block.groups, capabilities)
		if dig.diggable then
			return math.max(1, math.round(dig.time * TICKS_A_SECOND))
		end
	end
end

-- Progress is lost as soon as the button is let go or the crosshair leaves the block.
function hands.attack(is_held)
	local block, _, place = under_the_crosshair()
	local ticks = is_held and place and ticks_to_dig(block)
	if not ticks then
		hands.reset()
		return
	end
	local key = minetest.pos_to_string(place)
	hands.digging, hands.progress = key, (hands.digging == key and hands.progress or 0) + 1 / ticks
	if hands.progress > 1 - 1e-6 then
		terrain.set(place.x, place.y, place.z, blocks.air)
		hands.reset()
		if block.drops then
			inventory.add(block.drops, 1)
		end
	end
end

function hands.place(item)
	if not blocks[item] or inventory.count(item) == 0 then
		return
	end
	local _, _, _, cell = under_the_crosshair()
	if cell and not body.touches(function(x, y, z) return x == cell.x and y == cell.y and z == cell.z end) then
		terrain.set(cell.x, cell.y, cell.z, blocks[item])
		inventory.add(item, -1)
	end
end

-- Its centre must be near and in the picture. A wall in between doesn't matter.
function hands.can_use(station)
	for place, name in pairs(terrain.changes) do
		local way = name == station and vector.subtract(vector.add(minetest.string_to_pos(place), 0.5), body.eyes())
		if way and vector.length(way) <= STATION_REACH and forger.screen.shows(way) then
			return true
		end
	end
	return false
end
