"""A loopback stand-in for Minecraft that speaks Malmo's protocol to the real minerl client.

It keeps an inventory by its own copy of the recipes, and is as unkind as the game: it answers a step late, quits on the
goal before paying for it, refuses a placement with no room, loses a station that is out of sight, and burns the first
slot that burns. Only skill is left out: to attack for a while, with no station in mind, yields the block that the tool
in hand is for.
"""

import json
import re
import socket
import socketserver
import struct
import threading
from collections import Counter

import numpy as np

RECIPES = {
    "planks": ("craft", {"log": 1}, 4),
    "stick": ("craft", {"planks": 2}, 4),
    "crafting_table": ("craft", {"planks": 4}, 1),
    "wooden_pickaxe": ("craftNearby", {"planks": 3, "stick": 2}, 1),
    "stone_pickaxe": ("craftNearby", {"cobblestone": 3, "stick": 2}, 1),
    "iron_pickaxe": ("craftNearby", {"iron_ingot": 3, "stick": 2}, 1),
    "furnace": ("craftNearby", {"cobblestone": 8}, 1),
    "iron_ingot": ("smeltNearby", {"iron_ore": 1}, 1),
}
STATIONS = {"craftNearby": "crafting_table", "smeltNearby": "furnace"}
FUEL = {"log": 300, "planks": 300, "crafting_table": 300, "wooden_pickaxe": 200, "stick": 100}
BLOCKS = {"air": "log", "wooden_pickaxe": "cobblestone", "stone_pickaxe": "iron_ore", "iron_pickaxe": "diamond"}
PAY = {"log": 1, "planks": 2, "stick": 4, "crafting_table": 4, "wooden_pickaxe": 8, "cobblestone": 16, "furnace": 32}
PAY |= {"stone_pickaxe": 32, "iron_ore": 64, "iron_ingot": 128, "iron_pickaxe": 256, "diamond": 1024}
FRAMES_A_BLOCK, FRAMES_A_NICHE, HALF_THE_VIEW = 6, 40, 65
QUARTERS = range(4)


class Mission:
    """The player is in a cell, with a cell on each of four sides. In a tunnel, only the one behind it is free."""

    def __init__(self, xml, is_cramped):
        self.name, self.is_cramped = re.search("<Summary>(.*?)</Summary>", xml)[1], is_cramped
        self.quits_on = re.findall(r'<AgentQuitFrom\w+>\s*<Item (?=[^>]*type="(\w+)")(?=[^>]*amount="(\d+)")', xml)
        stacks = re.findall(r'<InventoryObject (?=[^>]*type="(\w+)")(?=[^>]*quantity="(\d+)")', xml)
        self.held, self.slots = Counter({item: int(count) for item, count in stacks if "axe" not in item}), []
        self.paid, self.placed, self.free, self.trips = set(), {}, set(QUARTERS), []
        self.hand, self.digging, self.hollowing, self.heat, self.steps, self.pitch, self.yaw = "air", 0, 0, 0, 0, 0, 0
        self.status = 0, False

    def step(self, commands):
        self.steps += 1
        before, (tilt, turn) = self.held.copy(), map(float, commands["camera"].split())
        self.pitch, self.yaw = min(90, max(-90, self.pitch + tilt)), (self.yaw + turn) % 360
        facing, attacks = round(self.yaw / 90) % 4, commands["attack"] == "1"
        is_busy = any(commands.get(verb, "none") != "none" for verb in ("place", *STATIONS))
        self.digging = 0 if is_busy else self.digging + attacks
        self.hollowing = self.hollowing + 1 if attacks and abs(tilt) + abs(turn) < 1 else 0
        if self.digging == FRAMES_A_BLOCK:
            self._gather(facing)
        elif self.hollowing >= FRAMES_A_NICHE and facing not in self.placed.values():
            self.free.add(facing)
        if self.held[block := commands.get("place")] and self._has_room(facing):
            self.held[block] -= 1
            self.placed[block] = facing
            self.free.discard(facing)
        if self.held[tool := commands.get("equip")]:
            self.hand = tool
        for verb in ("craft", "craftNearby", "smeltNearby"):
            self._make(verb, commands.get(verb))
        gained = self.held - before
        self.slots = [item if self.held[item] else None for item in self.slots]
        for item in (item for item in +self.held if item not in self.slots):
            self.slots.append(None)
            self.slots[self.slots.index(None)] = item
        reward = gained["log"] if "Treechop" in self.name else sum(PAY[item] for item in gained.keys() - self.paid)
        self.paid |= gained.keys()
        is_over = any(self.held[item] >= int(amount) for item, amount in self.quits_on)
        self.status = 0 if is_over else reward, is_over

    def _gather(self, facing):
        self.digging, self.placed, block = 0, {}, BLOCKS[self.hand]
        self.free = set(QUARTERS) if block == "log" else {(facing + 2) % 4}
        self.held[block] += 1
        self.trips += [block] * (self.trips[-1:] != [block])

    def _has_room(self, facing):
        return not self.is_cramped or (facing in self.free and 25 < self.pitch < 70)

    def _can_use(self, station):
        if station not in self.placed or not self.is_cramped:
            return station in self.placed
        aside = abs((90 * self.placed[station] - self.yaw + 180) % 360 - 180)
        return aside < HALF_THE_VIEW and abs(self.pitch - 45) < HALF_THE_VIEW

    def _make(self, verb, item):
        own_verb, cost, batch = RECIPES.get(item, (None, {}, 0))
        if own_verb != verb or Counter(cost) - self.held or (verb in STATIONS and not self._can_use(STATIONS[verb])):
            return
        while verb == "smeltNearby" and self.heat < 200:
            fuel = next((fuel for fuel in self.slots if fuel in FUEL and self.held[fuel]), None)
            if fuel is None:
                return
            self.held[fuel] -= 1
            self.heat += FUEL[fuel]
        self.heat -= 200 * (verb == "smeltNearby")
        self.held.subtract(cost)
        self.held[item] += batch

    def frame(self):
        """Black, with the step number along the top row."""
        image = np.zeros((64, 64, 3), np.uint8)
        image[0] = self.steps % 256
        return image[::-1].tobytes()

    def info(self):
        stacks = [{"type": item, "metadata": 0, "quantity": count} for item, count in (+self.held).items()]
        return json.dumps({"inventory": stacks}).encode()


class _Connection(socketserver.StreamRequestHandler):
    def handle(self):
        server, mission = self.server, None
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while (message := self._receive()) and not message.startswith("<Disconnect"):
            if message.startswith("<Quit"):
                self._send(struct.pack(">I", 1))
            elif message.startswith("<MissionInit"):
                server.seeds.append(int(self._receive().split(":")[5]))
                mission = server.mission = Mission(message, server.is_cramped)
                self._send(struct.pack(">I", 1))
            elif message.startswith("<Peek"):
                if server.next_fault_is("reset"):
                    return
                self._send(mission.frame(), mission.info(), b"\0")
            elif message.startswith("<StepClient"):
                if mission.steps == 20 and server.next_fault_is("step"):
                    return
                text = re.sub("<.*?>", "", message)
                server.last_commands = dict(line.split(" ", 1) for line in text.splitlines())
                late = mission.status, mission.info()
                mission.step(server.last_commands)
                paid, info = late if server.lag else (mission.status, mission.info())
                status = struct.pack(">dbb", *paid, 1)
                if mission.steps == 20 and server.next_fault_is("info"):
                    self._send(mission.frame(), status)
                    return
                self._send(mission.frame(), status, info)

    def _receive(self):
        header = self.rfile.read(4)
        return self.rfile.read(struct.unpack(">I", header)[0]).decode() if header else None

    def _send(self, *parts):
        self.request.sendall(b"".join(struct.pack(">I", len(part)) + part for part in parts))


class MalmoServer(socketserver.ThreadingTCPServer):
    """`faults` lists where to hang up next: "reset", "step" or "info". Turn `lag` and `is_cramped` off to be kind."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port = self.server_address[1]
        self.lag, self.faults, self.seeds, self.last_commands = True, [], [], {}
        self.is_cramped, self.mission = True, None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def next_fault_is(self, where):
        return self.faults[:1] == [where] and self.faults.pop(0)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
