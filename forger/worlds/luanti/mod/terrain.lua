-- Wooded hills over stone and ore, inside bedrock. The block (x, y, z) fills [x, x + 1) on each axis.
-- Each episode is built in the same place from its seed alone, so the map neither grows nor differs between runs.

local blocks, block_with_id = forger.blocks, forger.block_with_id
local floor = math.floor

local SIDE, HEIGHT, GROUND, MAPBLOCK = 96, 64, 38, 16
local FIRST, LAST = vector.new(0, 0, 0), vector.new(SIDE - 1, HEIGHT - 1, SIDE - 1)
local HILLS = {offset = GROUND, scale = 3, spread = vector.new(32, 32, 32), octaves = 2, persistence = 0.5}
local SOIL, COLUMNS_A_TREE = 3, 70
local VEINS = {
	{block = blocks.coal, scarcity = 900, size = 8, top = HEIGHT},
	{block = blocks.iron_ore, scarcity = 343, size = 8, top = HEIGHT}, -- as Minetest Game has it deep down
	{block = blocks.diamond, scarcity = 4096, size = 5, top = 12},
}
local LIGHT = minetest.LIGHT_MAX * 17 -- by day and by night, in four bits each

local terrain, ids, light, unsent = {}, {}, {}, {}
forger.terrain = terrain

local function index(x, y, z)
	return (z * HEIGHT + y) * SIDE + x + 1
end

local function is_inside(x, y, z)
	return x >= 0 and x < SIDE and y >= 0 and y < HEIGHT and z >= 0 and z < SIDE
end

function terrain.at(x, y, z)
	if is_inside(x, y, z) then
		return block_with_id[ids[index(x, y, z)]]
	end
	return y >= HEIGHT and blocks.air or blocks.bedrock
end

local function mark_unsent(x, y, z)
	local place = vector.new(floor(x / MAPBLOCK), floor(y / MAPBLOCK), floor(z / MAPBLOCK))
	unsent[minetest.hash_node_position(place)] = place
end

function terrain.set(x, y, z, block)
	if is_inside(x, y, z) then
		ids[index(x, y, z)] = block.id
		minetest.swap_node(vector.new(x, y, z), {name = block.node})
		mark_unsent(x, y, z)
		terrain.changes[minetest.pos_to_string(vector.new(x, y, z))] = block.name
	end
end

-- Left to itself, the server would send changes when it saw fit. Returns whether there were any.
function terrain.send(player)
	local has_any = next(unsent) ~= nil
	for key, place in pairs(unsent) do
		player:send_mapblock(place)
		unsent[key] = nil
	end
	return has_any
end

function terrain.load(when_done)
	minetest.emerge_area(FIRST, LAST, function(_, _, remaining)
		if remaining == 0 then
			when_done()
		end
	end)
end

local function replace(x, y, z, old, new)
	if terrain.at(x, y, z) == old and is_inside(x, y, z) then
		ids[index(x, y, z)] = new.id
	end
end

local function lay_ground(random)
	local noise = PerlinNoise(HILLS)
	local east, north, heights = random:next(0, 20000), random:next(0, 20000), {}
	for z = 0, SIDE - 1 do
		for x = 0, SIDE - 1 do
			local top = floor(noise:get_2d({x = x + east, y = z + north}))
			local is_edge = x == 0 or z == 0 or x == SIDE - 1 or z == SIDE - 1
			for y = 0, HEIGHT - 1 do
				local block = (y == 0 or is_edge and y <= top + 3) and blocks.bedrock
					or y > top and blocks.air
					or y == top and blocks.grass
					or y > top - SOIL and blocks.dirt
					or blocks.stone
				ids[index(x, y, z)] = block.id
			end
			heights[index(x, 0, z)] = top
		end
	end
	return heights
end

-- A vein is some of a cube of eight blocks: five of them, on average.
local function lay_veins(random, vein)
	for _ = 1, floor(SIDE * SIDE * vein.top / vein.scarcity) do
		local x, y, z = random:next(0, SIDE - 1), random:next(1, vein.top), random:next(0, SIDE - 1)
		for _ = 1, vein.size do
			replace(x + random:next(0, 1), y + random:next(0, 1), z + random:next(0, 1), blocks.stone, vein.block)
		end
	end
end

local function plant_tree(random, x, ground, z)
	local top = ground + random:next(5, 6)
	for y = top - 2, top + 1 do
		local radius = y < top and 2 or 1
		for east = -radius, radius do
			for north = -radius, radius do
				if math.abs(east * north) < radius * radius or random:next(0, 1) == 0 then
					replace(x + east, y, z + north, blocks.air, blocks.leaves)
				end
			end
		end
	end
	for y = ground + 1, top do
		ids[index(x, y, z)] = blocks.log.id
	end
end

-- The client is slow to notice a mapblock that had no faces, and shows the sky in its place once it is dug into.
local function give_faces(x, y, z)
	for along = 1, MAPBLOCK - 2 do
		local place = vector.new(x + along, y + MAPBLOCK / 2, z + MAPBLOCK / 2)
		if terrain.at(place.x, place.y, place.z) == blocks.stone then
			return minetest.swap_node(place, {name = "forger:faced_stone"})
		end
	end
end

-- Returns where the player starts, on open ground near the middle, and the way that it faces.
function terrain.generate(random)
	local heights = lay_ground(random)
	terrain.changes = {} -- the name of the block at each place that was dug or built on
	for _, vein in ipairs(VEINS) do
		lay_veins(random, vein)
	end
	for _ = 1, floor(SIDE * SIDE / COLUMNS_A_TREE) do
		local x, z = random:next(3, SIDE - 4), random:next(3, SIDE - 4)
		plant_tree(random, x, heights[index(x, 0, z)], z)
	end

	for place, id in ipairs(ids) do
		light[place] = (id == blocks.air.id or id == blocks.leaves.id) and LIGHT or 0
	end
	local map = VoxelManip(FIRST, LAST)
	map:set_data(ids)
	map:set_light_data(light)
	map:write_to_map(false)
	for x = 0, SIDE - 1, MAPBLOCK do
		for y = 0, HEIGHT - 1, MAPBLOCK do
			for z = 0, SIDE - 1, MAPBLOCK do
				give_faces(x, y, z)
				mark_unsent(x, y, z)
			end
		end
	end
	map = nil
	collectgarbage() -- Lua doesn't know how large the copy of the map is

	while true do
		local x, z = SIDE / 2 + random:next(-8, 8), SIDE / 2 + random:next(-8, 8)
		local y = heights[index(x, 0, z)] + 1
		if terrain.at(x, y, z) == blocks.air and terrain.at(x, y + 1, z) == blocks.air then
			return vector.new(x + 0.5, y, z + 0.5), random:next(0, 359)
		end
	end
end

-- The first block on a ray within `reach`: itself, its distance, its place, and the place before it.
function terrain.trace(from, way, reach)
	local x, y, z = floor(from.x), floor(from.y), floor(from.z)
	local step_x, step_y, step_z = way.x > 0 and 1 or -1, way.y > 0 and 1 or -1, way.z > 0 and 1 or -1
	local each_x, each_y, each_z = 1 / math.abs(way.x), 1 / math.abs(way.y), 1 / math.abs(way.z)
	local next_x = each_x * math.max(1e-9, way.x > 0 and x + 1 - from.x or from.x - x)
	local next_y = each_y * math.max(1e-9, way.y > 0 and y + 1 - from.y or from.y - y)
	local next_z = each_z * math.max(1e-9, way.z > 0 and z + 1 - from.z or from.z - z)
	while true do
		local distance, last_x, last_y, last_z = math.min(next_x, next_y, next_z), x, y, z
		if distance > reach then
			return blocks.air, reach
		elseif distance == next_x then
			x, next_x = x + step_x, next_x + each_x
		elseif distance == next_y then
			y, next_y = y + step_y, next_y + each_y
		else
			z, next_z = z + step_z, next_z + each_z
		end
		local block = terrain.at(x, y, z)
		if block ~= blocks.air then
			return block, distance, {x = x, y = y, z = z}, {x = last_x, y = last_y, z = last_z}
		end
	end
end
