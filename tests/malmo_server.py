"""A loopback stand-in for Minecraft that speaks Malmo's protocol to the real minerl client.

It keeps an inventory by its own copy of the recipes. Attacking for a while yields the block that the tool in hand
is for, and leaves any station behind.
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
FRAMES_A_BLOCK = 6


class Mission:
    def __init__(self, name):
        self.name, self.held, self.paid, self.placed = name, Counter(), set(), set()
        self.hand, self.digging, self.heat, self.steps = "air", 0, 0, 0

    def step(self, commands):
        self.steps += 1
        before = self.held.copy()
        self.digging += commands.get("attack") == "1"
        if self.digging == FRAMES_A_BLOCK:
            self.digging = 0
            self.held[BLOCKS[self.hand]] += 1
            self.placed.clear()
        if self.held[block := commands.get("place")]:
            self.held[block] -= 1
            self.placed.add(block)
        if self.held[tool := commands.get("equip")]:
            self.hand = tool
        for verb in ("craft", "craftNearby", "smeltNearby"):
            self._make(verb, commands.get(verb))
        gained = self.held - before
        if "Treechop" in self.name:
            return gained["log"], self.held["log"] >= 64
        reward = sum(PAY[item] for item in gained.keys() - self.paid)
        self.paid |= gained.keys()
        return reward, ("iron_pickaxe" if "IronPickaxe" in self.name else "diamond") in self.paid

    def _make(self, verb, item):
        own_verb, cost, batch = RECIPES.get(item, (None, {}, 0))
        if own_verb != verb or Counter(cost) - self.held or (verb in STATIONS and STATIONS[verb] not in self.placed):
            return
        while verb == "smeltNearby" and self.heat < 200:
            fuel = next((fuel for fuel in +self.held if fuel in FUEL), None)  # the first slot that burns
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
                mission = Mission(re.search("<Summary>(.*?)</Summary>", message)[1])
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
                late_info = mission.info()
                status = struct.pack(">dbb", *mission.step(server.last_commands), 1)
                if mission.steps == 20 and server.next_fault_is("info"):
                    self._send(mission.frame(), status)
                    return
                self._send(mission.frame(), status, late_info if server.lag else mission.info())

    def _receive(self):
        header = self.rfile.read(4)
        return self.rfile.read(struct.unpack(">I", header)[0]).decode() if header else None

    def _send(self, *parts):
        self.request.sendall(b"".join(struct.pack(">I", len(part)) + part for part in parts))


class MalmoServer(socketserver.ThreadingTCPServer):
    """`faults` lists where to hang up next: "reset", "step" or "info". With `lag` the inventory is a step late."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port = self.server_address[1]
        self.lag, self.faults, self.seeds, self.last_commands = True, [], [], {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def next_fault_is(self, where):
        return self.faults[:1] == [where] and self.faults.pop(0)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
