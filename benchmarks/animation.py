"""Make the README's picture: the best of some validation episodes, by its score or by how soon it finishes the chain.

python benchmarks/animation.py crafter-pretrained docs/agent.gif
"""

import contextlib
import sys
from dataclasses import replace

from PIL import Image

from forger.agent.loading import open_weights
from forger.evaluation.video import captioned
from forger.hub.locate import locate_weights
from forger.rollout.actor import Actor, split_seeds
from forger.rollout.outcome import GOAL
from forger.worlds import world_kind
from forger.worlds.seeds import world_seeds

weights, path = sys.argv[1:]
weights = open_weights(locate_weights(weights))
if weights.plays_for_score:  # only the opening, since a game that stalls goes on for half an hour
    weights = replace(weights, world=replace(weights.world, max_steps=2500))
kind = world_kind(weights.world)
with contextlib.closing(Actor(weights, 0)) as actor:
    jobs = split_seeds(world_seeds("validation", 0, 8 if kind.heavy or weights.plays_for_score else 32), weights.world)
    episodes = [episode for seeds in jobs for episode in actor.play_with_clips(seeds)]
if weights.plays_for_score:
    outcome, clip = max(episodes, key=lambda episode: (episode[0].reward, -episode[0].steps))
else:
    outcome, clip = min((one for one in episodes if one[0].ending == GOAL), key=lambda episode: episode[0].steps)
clip.frames = clip.frames[:: -(1 + len(clip.frames) // 200)][::-1]
first, *rest = (picture.quantize(method=Image.Quantize.FASTOCTREE) for picture in captioned(clip, kind.layout))
first.save(path, save_all=True, append_images=rest, duration=[120] * len(rest) + [2000], loop=0, optimize=True)
print(f"Seed {outcome.seed}, {outcome.steps} steps")
