-- What the client draws: the player's view, and a marker in two rows below the frame.

local terrain, body = forger.terrain, forger.body

local FRAME, MARKER_ROWS = 64, 2
local LEAST_TURN = 0.25 -- degrees, and a sixth of a pixel
local HALF_WIDTH = math.tan(math.rad(100 / 2)) -- the field of view that luanti.conf comes to
local SIGHT = tonumber(minetest.settings:get("viewing_range"))

local screen, marker, shown = {}, nil, nil
forger.screen = screen

function screen.set_up(player)
	minetest.set_player_privs(player:get_player_name(), {fly = true, noclip = true})
	player:set_physics_override({speed = 0, jump = 0, gravity = 0})
	player:set_armor_groups({immortal = 1})
	for _, part in ipairs({"hotbar", "healthbar", "breathbar", "crosshair", "wielditem", "chat"}) do
		player:hud_set_flags({[part] = false})
	end
	player:set_sky({type = "plain", base_color = "#8cbafa", clouds = false})
	player:set_sun({visible = false, sunrise_visible = false})
	player:set_moon({visible = false})
	player:set_stars({visible = false})
	player:override_day_night_ratio(1)
	marker = player:hud_add({
		hud_elem_type = "image",
		position = {x = 0, y = 1},
		alignment = {x = 1, y = -1},
		scale = {x = FRAME, y = MARKER_ROWS},
		text = "",
	})
end

local function looks_elsewhere(yaw, pitch)
	return math.abs((body.yaw - yaw + 180) % 360 - 180) + math.abs(body.pitch - pitch) > LEAST_TURN
end

-- A late packet of the client's can turn the server's player back, and `show` passes that on before it mends it.
function screen.has_turned(player)
	return looks_elsewhere(shown.yaw, shown.pitch)
		or looks_elsewhere(-math.deg(player:get_look_horizontal()), math.deg(player:get_look_vertical()))
end

function screen.has_moved()
	return vector.distance(body.feet, shown.feet) > 1e-3
end

function screen.show(player, colour)
	shown = {feet = vector.copy(body.feet), yaw = body.yaw, pitch = body.pitch}
	player:set_pos(vector.subtract(body.feet, 0.5))
	player:set_look_vertical(math.rad(body.pitch))
	-- The server waits up to 30 ms for a packet, and the client sends one only if it has turned.
	player:set_look_horizontal(math.rad(-body.yaw) + 1e-4 * (colour % 2))
	player:hud_change(marker, "text", ("blank.png^[noalpha^[colorize:#%02x0000:255"):format(colour))
end

function screen.shows(way)
	local ahead, right, up = body.axes()
	local edge = HALF_WIDTH * vector.dot(way, ahead)
	return math.abs(vector.dot(way, right)) <= edge and math.abs(vector.dot(way, up)) <= edge
end

-- For the demonstrator: each block that one of `side` by `side` rays through the picture meets.
-- It comes as its name, its distance, and the turn and the pitch that would put its centre under the crosshair.
-- The first is the one under the crosshair now.
function screen.blocks_in_view(side)
	local eyes, ahead, right, up = body.eyes(), body.axes()
	local found, known = {}, {}

	local function cast(across, upwards)
		local x = ahead.x + across * right.x + upwards * up.x
		local y = ahead.y + upwards * up.y
		local z = ahead.z + across * right.z + upwards * up.z
		local length = math.sqrt(x * x + y * y + z * z)
		local block, distance, place = terrain.trace(eyes, {x = x / length, y = y / length, z = z / length}, SIGHT)
		local key = place and minetest.hash_node_position(place) or "sky"
		if not known[key] then
			local way = place and vector.subtract(vector.add(place, 0.5), eyes) or ahead
			local turn = (math.deg(math.atan2(way.x, way.z)) - body.yaw + 180) % 360 - 180
			local pitch = math.deg(math.atan2(-way.y, math.hypot(way.x, way.z)))
			known[key], found[#found + 1] = true, ("%s %.2f %.1f %.1f"):format(block.name, distance, turn, pitch)
		end
	end

	cast(0, 0)
	for row = 0.5, side do
		for column = 0.5, side do
			cast(HALF_WIDTH * (2 * column / side - 1), HALF_WIDTH * (2 * row / side - 1))
		end
	end
	return found
end
