"""Make the README's picture: the shortest of 32 validation episodes in which an agent finishes its chain.

python benchmarks/film.py crafter-pretrained docs/agent.gif
"""

import sys

from PIL import Image

from forger.agent.loading import open_weights
from forger.evaluation.video import captioned
from forger.hub.locate import locate_weights
from forger.rollout.actor import Actor
from forger.rollout.outcome import GOAL
from forger.worlds import world_kind
from forger.worlds.seeds import world_seeds

weights, path = sys.argv[1:]
episodes = Actor(open_weights(locate_weights(weights)), 0).evaluate(world_seeds("validation", 0, 32))
outcome, clip = min(
    (episode for episode in episodes if episode[0].ending == GOAL), key=lambda episode: episode[0].steps
)
first, *rest = (
    picture.quantize(method=Image.Quantize.FASTOCTREE) for picture in captioned(clip, world_kind("crafter").layout)
)
first.save(path, save_all=True, append_images=rest, duration=[120] * len(rest) + [2000], loop=0, optimize=True)
print(f"Seed {outcome.seed}, {outcome.steps} steps")
