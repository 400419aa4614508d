"""MiniGrid's DoorKey, from scripted demonstrations to a chain and an agent: python examples/doorkey.py"""

from collections import deque

import forger

LEFT, RIGHT, FORWARD, PICK_UP, TOGGLE = 0, 1, 2, 3, 5
DOOR, KEY, OPEN = 4, 5, 0  # MiniGrid's codes
WAYS = [(1, 0), (0, 1), (-1, 0), (0, -1)]


def inventory(observation, reward, info, held):
    """What the agent has achieved, told from its own view. What it carries shows on its own cell."""
    kinds, states = observation["image"][..., 0], observation["image"][..., 2]
    door_open = held.get("door") or ((kinds == DOOR) & (states == OPEN)).any()
    return {"key": kinds[3, 6] == KEY, "door": door_open, "goal": reward > 0}


def demonstrator(env, observation):
    """The first move of a shortest way to the next target. It reads the map, which the agent never sees."""
    game = env.unwrapped
    locked = any(cell and cell.type == "door" and not cell.is_open for cell in game.grid.grid)
    target, last_move = ("goal", FORWARD) if not locked else ("door", TOGGLE) if game.carrying else ("key", PICK_UP)
    queue, seen = deque([(*game.agent_pos, game.agent_dir, [])]), set()
    while queue:
        x, y, way, moves = queue.popleft()
        ahead = x + WAYS[way][0], y + WAYS[way][1]
        cell = game.grid.get(*ahead)
        if cell and cell.type == target:
            return [*moves, last_move][0]
        if (x, y, way) not in seen:
            seen.add((x, y, way))
            if not cell or cell.can_overlap():
                queue.append((*ahead, way, [*moves, FORWARD]))
            queue += [(x, y, (way + 1) % 4, [*moves, RIGHT]), (x, y, (way - 1) % 4, [*moves, LEFT])]
    return LEFT  # a key dropped by a stumble can block the way


if __name__ == "__main__":
    world = {
        "name": "gymnasium",
        "id": "minigrid:MiniGrid-DoorKey-8x8-v0",
        "observe": ["image"],
        "inventory": f"{__file__}:inventory",
        "demonstrator": f"{__file__}:demonstrator",
        "rut_penalty": 0.03,
    }
    forger.run(world=world, record={"episodes": 300}, pretrain={"updates": 2000}, run_dir="runs/doorkey")
