
-- Added to the mod by its tests: level bedrock, and at eye level two blocks ahead the block that a file names.
local generate = terrain.generate
function terrain.generate(random)
	generate(random)
	local name = io.open(minetest.get_worldpath() .. "/block"):read("*a")
	for x = 40, 56 do
		for y = 50, 53 do
			for z = 40, 56 do
				terrain.set(x, y, z, y == 50 and forger.blocks.bedrock or forger.blocks.air)
			end
		end
	end
	terrain.set(48, 52, 50, forger.blocks[name])
	return vector.new(48.5, 51, 48.5), 0
end
