-- The player as a box against the blocks, tick by tick. The client's own physics would follow the clock.
-- Sizes and speeds are Minecraft's, in blocks and ticks. Yaw is in degrees to the right, and pitch in degrees down.

local terrain, air = forger.terrain, forger.blocks.air
local floor, sin, cos, rad = math.floor, math.sin, math.cos, math.rad

local HALF_WIDTH, TALL, EYES, SKIN = 0.3, 1.8, 1.625, 1e-4
local WALK, JUMP, GRAVITY, DRAG, LONGEST_STEP = 0.216, 0.42, 0.08, 0.98, 0.9
local MOST_PITCH = 89.5 -- the client's limit

local body = {}
forger.body = body

function body.reset(feet, yaw)
	body.feet, body.yaw, body.pitch, body.rise, body.stands = feet, yaw, 0, 0, true
end

function body.eyes()
	return vector.offset(body.feet, 0, EYES, 0)
end

-- Unit vectors: ahead, to the right of the picture, and to its top.
function body.axes()
	local yaw, pitch = rad(body.yaw), rad(body.pitch)
	return vector.new(sin(yaw) * cos(pitch), -sin(pitch), cos(yaw) * cos(pitch)),
		vector.new(cos(yaw), 0, -sin(yaw)),
		vector.new(sin(yaw) * sin(pitch), cos(pitch), cos(yaw) * sin(pitch))
end

function body.turn(pitch, yaw)
	body.pitch = math.max(-MOST_PITCH, math.min(MOST_PITCH, body.pitch + pitch))
	body.yaw = (body.yaw + yaw) % 360
end

-- Whether `test(x, y, z)` holds for any block that the box is in.
function body.touches(test)
	local feet = body.feet
	for x = floor(feet.x - HALF_WIDTH), floor(feet.x + HALF_WIDTH) do
		for y = floor(feet.y), floor(feet.y + TALL) do
			for z = floor(feet.z - HALF_WIDTH), floor(feet.z + HALF_WIDTH) do
				if test(x, y, z) then
					return true
				end
			end
		end
	end
	return false
end

local function is_solid(x, y, z)
	return terrain.at(x, y, z) ~= air
end

-- Returns whether a block stopped it. The box reaches `behind` and `ahead` of the feet on that axis.
local function slide(axis, by, behind, ahead)
	local feet = body.feet
	feet[axis] = feet[axis] + by
	if not body.touches(is_solid) then
		return false
	end
	feet[axis] = by > 0 and floor(feet[axis] + ahead) - ahead - SKIN or floor(feet[axis] - behind) + 1 + behind + SKIN
	return true
end

function body.move(keys)
	if keys.jump == 1 and body.stands then
		body.rise = JUMP
	end
	local is_stopped = slide("y", body.rise, 0, TALL)
	body.stands = is_stopped and body.rise < 0
	body.rise = math.max(-LONGEST_STEP, ((is_stopped and 0 or body.rise) - GRAVITY) * DRAG)

	local ahead, right, yaw = keys.forward - keys.back, keys.right - keys.left, rad(body.yaw)
	local speed = WALK / math.max(1, math.hypot(ahead, right))
	slide("x", speed * (ahead * sin(yaw) + right * cos(yaw)), HALF_WIDTH, HALF_WIDTH)
	slide("z", speed * (ahead * cos(yaw) - right * sin(yaw)), HALF_WIDTH, HALF_WIDTH)
end
