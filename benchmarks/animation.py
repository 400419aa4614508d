"""Make the README's picture: the best of some validation episodes, by its score or by how soon it finishes the chain.

In a heavy game it is the first that finishes.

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

ENDING = 5  # frames that are all shown, and slowly

weights, path = sys.argv[1:]
weights = open_weights(locate_weights(weights))
if weights.plays_for_score:  # only the opening, since a game that stalls goes on for half an hour
    weights = replace(weights, world=replace(weights.world, max_steps=2500))
kind = world_kind(weights.world)
with contextlib.closing(Actor(weights, 0)) as actor:
    episodes = []
    for seeds in split_seeds(world_seeds("validation", 0, 8 if weights.plays_for_score else 32), weights.world):
        episodes += actor.play_with_clips(seeds)
        if kind.heavy and episodes[-1][0].ending == GOAL:
            break
if weights.plays_for_score:
    outcome, clip = max(episodes, key=lambda episode: (episode[0].reward, -episode[0].steps))
else:
    outcome, clip = min((one for one in episodes if one[0].ending == GOAL), key=lambda episode: episode[0].steps)
clip.frames = clip.frames[: -ENDING : 1 + len(clip.frames) // 150] + clip.frames[-ENDING:]
first, *rest = (picture.quantize(method=Image.Quantize.FASTOCTREE) for picture in captioned(clip, kind.layout))
durations = [120] * (len(clip.frames) - ENDING) + [600] * (ENDING - 1) + [2000]
first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
print(f"Seed {outcome.seed}, {outcome.steps} steps")
