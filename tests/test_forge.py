import json
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers import blank_weights, collected, numbered_frames

import forger
from forger.agent.storage import read_weights
from forger.algorithms.experience import to_experience
from forger.algorithms.forgetting import Forgetting, demo_share
from forger.algorithms.objectives.ppo import PPO
from forger.algorithms.resources import bytes_per_transition, capacity_of, require_resources
from forger.algorithms.rewards import PseudoReward
from forger.algorithms.settings import LearnerSettings, OnlineSettings
from forger.config.sections import WorldSettings
from forger.errors import ForgerError
from forger.replay.agent_buffers import AgentBuffers, Experience
from forger.replay.buffer import Buffer
from forger.replay.frames import FrameFile
from forger.replay.preprocess import Preprocessing
from forger.replay.sampler import BatchShare, Replay
from forger.replay.transitions import make_transitions, transition_type
from forger.rollout.collect import Assignment, Choice, OptionRollout
from forger.step import Step
from forger.worlds import world_kind

CRAFTER, PIXELS, ROW = world_kind("crafter"), blank_weights().inputs, transition_type(1, PPO.columns)
TINY = {"validations": 1, "validation_episodes": 2, "world": {"max_steps": 40}}


@pytest.mark.parametrize(
    ("keys", "shares"),
    [
        ({"schedule": "linear"}, [1, 0.5, 0, 0]),
        ({"schedule": "floor", "demo_share": 0.6}, [1, 0.6, 0.6, 0.6]),
        ({"schedule": "constant", "demo_share": 0.3}, [0.3] * 4),
        ({"schedule": "linear", "forget_over": 0}, [0] * 4),
    ],
)
def test_the_schedules(keys, shares):
    settings = OnlineSettings(**{"forget_over": 50} | keys)
    assert [demo_share(visits, settings.forget_over, settings) for visits in (0, 25, 50, 500)] == pytest.approx(shares)


def test_the_floor_sinks_to_its_final_share_over_the_budget():
    settings = OnlineSettings(demo_share=0.3, final_demo_share=0.1)
    assert [demo_share(99, 50, settings, spent=spent) for spent in (0, 0.25, 1)] == pytest.approx([0.3, 0.25, 0.1])
    assert demo_share(25, 50, settings, spent=1) == 0.5


@pytest.mark.parametrize(
    ("schedule", "floor", "shares"),
    [("floor", 0.1, [0.1, 0.4]), ("floor", 0.7, [0.7, 0.7]), ("linear", 0.1, [0, 0]), ("constant", 0.1, [0.1, 0.1])],
)
def test_an_item_that_is_made_has_a_floor_of_its_own(schedule, floor, shares):
    online = OnlineSettings(schedule=schedule, demo_share=floor, making_share=0.4, forget_over=0, start=1)
    sizes = {"wood": 1, "wood_pickaxe": 1}
    forgetting = Forgetting(online, with_demos=sizes, made=["wood_pickaxe"])
    forgetting.advance(Counter(), sizes)
    assert [share.demo_share for share in forgetting.batch_shares(sizes, 0).values()] == shares


def rollout_of(item, steps, shade):
    """Every frame is filled with `shade`, and every step pays 1."""
    transitions = make_transitions(np.zeros(steps), np.ones(steps), True, Preprocessing(1, 1), 0.9, 3, PPO.columns)
    return Experience(item, np.full((steps + 1, 64, 64, 3), shade, np.uint8), transitions)


@pytest.fixture
def frames(tmp_path):
    with FrameFile(CRAFTER.frame_shape, tmp_path) as frames:
        yield frames


def test_a_batch_follows_each_items_own_clock_and_only_its_own_demonstrations_are_examples(frames):
    items, online = ("wood", "stone"), OnlineSettings(schedule="linear", forget_over=4, start=20, capacity=500)
    learner, rows = LearnerSettings(batch_size=1000, td_share=1, augmentation=0.25, mirror=False), np.zeros(18, ROW)
    demos = Buffer(rows, items, 0.6, learner)
    for shade, item in enumerate(items):  # demonstrations have shades 0 and 1, and play 10 and 11
        rollout, own = rollout_of(item, 9, shade), 9 * shade + np.arange(9)
        rollout.transitions["frames"] += (first := frames.reserve(10))
        frames.write(first, rollout.frames)
        rows[own] = rollout.transitions
        demos.add(item, own)
    buffers, forgetting = AgentBuffers(items, frames, ROW, 0.6, online), Forgetting(online, items)
    replay, rng, seen = Replay(demos, frames, PIXELS, learner, buffers), np.random.default_rng(0), []
    for _ in range(7):
        buffers.store(rollout_of("wood", 20, 10))
        buffers.store(rollout_of("stone", 7, 11))
        forgetting.advance(Counter(items), buffers.sizes)
        batch, _ = replay.sample(items, forgetting.batch_shares(buffers.sizes, 4), rng)
        shades = batch.states[:, 0, 0, 0]
        assert np.array_equal(batch.expert, shades == batch.heads)
        assert np.array_equal(batch.from_agent, shades == 10 + batch.heads)
        assert np.array_equal(batch.rewards[0], batch.expert + batch.from_agent)
        assert np.array_equal(batch.disobedient, 4 * (1 - batch.expert - batch.from_agent))  # a quarter are borrowed
        seen.append([np.mean(shades[batch.heads == head] < 10) for head in (0, 1)])
    wood, stone = np.transpose(seen)
    assert wood == pytest.approx([1, 0.75, 0.5, 0.25, 0, 0, 0], abs=0.01)
    assert stone == pytest.approx([1, 1, 1, 0.75, 0.5, 0.25, 0], abs=0.01)  # it has enough play after three rounds


def test_a_rare_item_gets_more_than_its_share_and_one_with_nothing_gets_none():
    forgetting, sizes = (
        Forgetting(OnlineSettings(start=100), with_demos=[]),
        {"wood": 10_000, "iron": 100, "diamond": 0},
    )
    forgetting.advance(Counter(), sizes)
    wood, iron, diamond = forgetting.batch_shares(sizes, 50).values()
    assert (iron.weight / wood.weight, iron.demo_share, diamond.weight) == pytest.approx((0.1, 0, 0))


def test_the_agent_buffers_drop_the_oldest_rollouts_whole_and_never_serve_an_overwritten_frame(frames):
    rng, online = np.random.default_rng(0), OnlineSettings(capacity=60)
    buffers, lengths = AgentBuffers(["a", "b"], frames, ROW, 0.6, online), {}
    for number in range(80):
        lengths[number] = int(rng.integers(1, 20))
        buffers.store(rollout_of("ab"[number % 2], lengths[number], number))
        held = set()
        for parity, size in enumerate(buffers.sizes.values()):
            if size:
                rows = np.unique(buffers.priorities.sample(parity, 200, rng, 1)[0])
                shades = frames.read(buffers.transitions["frames"][rows])[..., 0, 0, 0].reshape(-1, 3)
                assert len(rows) == size and (shades == shades[:, :1]).all() and (shades % 2 == parity).all()
                assert all(lengths[shade] == count for shade, count in Counter(shades[:, 0].tolist()).items())
                held |= set(shades[:, 0].tolist())
        assert held == set(range(min(held), number + 1))
        assert min(held) == 0 or sum(lengths[rollout] + 1 for rollout in held) > 60 - 2 * 20


def test_a_rollout_with_held_actions_keeps_one_frame_a_choice_and_adds_up_the_rewards():
    rollout, images = OptionRollout("log", last_q=np.array([0.0, 4.0])), numbered_frames(4)
    choices = [Choice(0, np.array([1.0, 1.0]), False), None, Choice(1, np.array([2.0, 0.0]), True)]
    for image, logs, choice in zip(images, (0, 1, 2), choices, strict=False):
        rollout.add(Step(image, {"log": logs, "health": 9}), image if choice else None, choice)
    rollout.add(Step(images[3], {"log": 2, "health": 7}), images[3])
    ppo, paying = (
        PPO(LearnerSettings(gamma=0.5), OnlineSettings(trace=0)),
        PseudoReward("log", True, 2, {"health": 0.25}),
    )
    rollout = to_experience(ppo, {"log": paying}, Preprocessing(2, 2), rollout)
    assert rollout.frames[:, 0, 0, 0].tolist() == [0, 2, 3]
    assert rollout.transitions["frames"][:, :2].tolist() == [[[0, 0], [0, 1]], [[0, 1], [1, 2]]]
    assert rollout.transitions["rewards"][:, 0].tolist() == [2, -1]
    assert rollout.transitions["return"].tolist() == [2.75, 1]
    assert rollout.transitions["advantage"].tolist() == [1, 0]  # a random move is no one's choice
    assert rollout.transitions["behaviour_probability"].tolist() == [0.5, 0] and rollout.scale == 2


@pytest.mark.parametrize(("spent", "temperature", "odds"), [(0.3, 1, 2), (0.5, 0.75, 2 ** (4 / 3)), (0.7, 0.5, 4)])
def test_ppo_cools_in_the_middle_of_its_budget_and_each_row_keeps_its_own_temperature(spent, temperature, odds):
    rollout, (image,) = OptionRollout("log"), numbered_frames(1)
    for choice in (Choice(0, np.log([2.0, 1.0]), False), None):
        rollout.add(Step(image, {}), image, choice)
    ppo = PPO(LearnerSettings(), OnlineSettings(temperature=1, final_temperature=0.5)).at(spent)
    (row,) = to_experience(ppo, {}, Preprocessing(1, 1), rollout).transitions
    assert (row["temperature"], row["behaviour_probability"]) == pytest.approx((temperature, odds / (odds + 1)))


def test_health_that_is_won_back_is_paid_back():
    levels = {"iron": np.array([0, 0, 0, 1]), "health": np.array([9, 7, 8, 9])}
    assert PseudoReward("iron", True, guarded={"health": 0.5}).pay(levels).tolist() == [-1, 0.5, 1.5]


def test_costs_grow_with_a_subtasks_count_and_making_may_use_items_up():
    weights = blank_weights("wood:4 wood_pickaxe:1 stone:2")
    online = OnlineSettings(harm_penalty=0.25, waste_penalty=0.125, death_penalty=8, time_penalty=0)
    levels = {"wood": [0, 1, 1, 1, 0, 0], "stone": [1, 1, 0, 0, 0, 0], "wood_pickaxe": [0, 0, 0, 0, 1, 1]}
    levels |= {"drink": [9, 9, 9, 8, 8, 8], "health": [2, 2, 2, 2, 2, 0]}

    def paid(item, online):
        return PseudoReward.of(item, weights, online).pay({k: np.array(v) for k, v in levels.items()}).tolist()

    assert paid("wood", online) == [1, -0.5, -0.5, -1 + 0.5, -34]
    assert paid("wood_pickaxe", online) == [0, 0, -0.125, 1, -8.5]
    assert paid("wood", replace(online, time_penalty=0.125))[0] == 0.5
    assert paid("wood", None) == [1, 0, 0, 0, 0]


def test_advantages_are_centred_for_each_item_and_scaled_together_and_such_rows_are_not_mirrored(frames):
    buffers, rollouts = AgentBuffers("ab", frames, ROW, 0.6, OnlineSettings(capacity=10)), []
    for item, advantages in (("a", [9, 11]), ("b", [-7, 7])):
        rollouts.append(rollout_of(item, 2, 0)._replace(scale=2))
        rollouts[-1].transitions[["advantage", "behaviour_probability", "action"]] = [
            (value, 0.5, 1) for value in advantages
        ]
    for rollout, errors in zip(rollouts, PPO(None).rank(rollouts), strict=True):
        buffers.store(rollout, errors)
    learner = LearnerSettings(batch_size=200, mirror=True)
    replay = Replay(Buffer(np.zeros(0, ROW), [], 0.6, learner), frames, PIXELS, learner, buffers, 0, PPO.keep_exact)
    batch, _ = replay.sample("ab", dict.fromkeys("ab", BatchShare(1, 0)), np.random.default_rng(0))
    assert np.unique(batch.columns["advantage"]) == pytest.approx([-1.4, -0.2, 0.2, 1.4])
    assert set(batch.actions) == {1} and set(batch.columns["value_unit"]) == {5 * 2**2}


class Script:
    """A world that plays back steps. After a `restore` it plays back `second_time`."""

    def __init__(self, steps, second_time=()):
        self.steps, self.second_time = list(steps), list(second_time)

    def reset(self, seed):
        return self.step(None)

    def step(self, action):
        inventory, ending = self.steps.pop(0)
        return Step(numbered_frames(1)[0], inventory, ending=ending)

    def save(self):
        return len(self.steps)

    def restore(self, saved):
        self.steps, self.restored = list(self.second_time), saved


def rollouts_in(world, items=("wood", "sapling", "drink"), chain="wood:1 sapling:1", stop_after=None, **online):
    weights = replace(blank_weights(chain), items={item: {} for item in ("wood", "sapling", "drink")})
    finish = partial(to_experience, PPO(LearnerSettings(), OnlineSettings()), {}, weights.preprocessing)
    assignment = Assignment(items, finish, weights.preprocessing, stop_after, **{"retries": 2, "rewind": 15} | online)
    return [
        (item, len(rows), not rows["discounts"][-1, 0]) for item, _, rows, *_ in collected(weights, world, assignment)
    ]


def test_a_rollout_is_terminal_at_its_goal_or_a_death_and_not_at_an_interrupt_or_the_time_limit():
    steps = [({}, None), ({"drink": 1}, None), ({"drink": 9}, None), ({}, None), ({"wood": 1}, None)]
    before = [("wood", 1, False), ("drink", 1, True), ("wood", 2, True)]
    assert rollouts_in(Script([*steps, ({"wood": 1}, "died")]), retries=0) == [*before, ("sapling", 1, True)]
    assert rollouts_in(Script([*steps, ({"wood": 1}, "time limit")])) == [*before, ("sapling", 1, False)]
    assert rollouts_in(Script(steps), items=["wood"], stop_after="wood") == before[::2]


def test_an_episode_goes_back_to_before_a_death_so_that_later_items_get_a_rollout():
    first, second = [*[({}, None)] * 6, ({}, "died")], [({}, None), ({"wood": 1}, None), ({"wood": 1}, "died")]
    assert rollouts_in(Script(first, second), retries=0) == [("wood", 6, True)]
    world = Script(first, second)
    assert rollouts_in(world, retries=1, rewind=2) == [("wood", 6, True), ("wood", 2, True), ("sapling", 1, True)]
    assert world.restored == 4  # steps before the death
    assert rollouts_in(Script([({}, None), ({}, "time limit")], second), retries=1) == [("wood", 1, False)]


def test_each_retry_begins_from_the_same_untouched_moment():
    first, again = [({}, None), ({}, "died")], [({"wood": 1}, None), ({"wood": 1}, "died")]
    retried = [("wood", 1, True), ("sapling", 1, True)]
    assert rollouts_in(Script(first, again), retries=2) == [("wood", 1, True), *retried, *retried]


def test_forging_one_item_leaves_the_input_and_the_other_items_as_they_were(tiny_run, tmp_path, wandb_server):
    before = {file: file.read_bytes() for file in (tiny_run / "weights").iterdir()}
    keys = {"demos": tiny_run / "demos.h5", "weights": tiny_run / "weights", "items": ["wood"], **TINY}
    online = {"round": 4, "start": 10, "updates_per_step": 0.05, "batch_size": 8, "forget_over": 4}
    weights = forger.forge(run_dir=tmp_path, steps=300, online=online, logger="wandb", **keys)
    assert before == {file: file.read_bytes() for file in (tiny_run / "weights").iterdir()}
    old, last = read_weights(tiny_run / "weights"), read_weights(tmp_path / "forging" / "last")
    assert replace(last, items=last.items | {"wood": old.items["wood"]}).fingerprint() == old.fingerprint()
    assert last.fingerprint() != old.fingerprint()
    assert read_weights(weights).fingerprint() == read_weights(tmp_path / "forging" / "best").fingerprint()
    assert {
        f"wood/{name}"
        for name in (
            "success",
            "demo_share",
            "q",
            "loss",
            "policy_loss",
            "value_loss",
            "entropy",
            "kl",
            "clip_fraction",
        )
    } <= {key for row in wandb_server.state.history for key in row}
    training = json.loads((weights / "manifest.json").read_text())["training"]
    assert [score["kept"] for score in training["validation"]].count(True) == 1
    with pytest.raises(ForgerError, match="exists already"):
        forger.forge(run_dir=tiny_run, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"items": ["wod"]}, "Did you mean 'wood'"),
        ({"online": {"capacity": 50}}, "must hold an episode"),
        ({"online": {"temperature": 0}}, "temperature above 0"),
        ({"weights": None}, "has no chain"),
        ({"demos": "none.h5"}, "no store at none.h5"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(keys, message, tmp_path):
    with pytest.raises(ForgerError, match=message):
        forger.forge(**{"weights": "crafter-pretrained", "demos": None, "run_dir": tmp_path / "run"} | keys)
    assert not (tmp_path / "run").exists()


def test_a_memory_budget_sets_the_capacity_and_one_that_cannot_fit_is_refused_at_the_start(tmp_path):
    weights = blank_weights(world=WorldSettings(frame_stack=2))
    assert 12_288 < bytes_per_transition(weights) < 1.02 * 12_288
    assert capacity_of(PPO(None, OnlineSettings(memory_gib=5.5)), weights, None) in range(450_000, 480_000)
    with pytest.raises(ForgerError, match=r"needs [\d.]+ GiB of disk .* lower online.memory_gib"):
        require_resources(weights, tmp_path, None, LearnerSettings(), OnlineSettings(capacity=10**9))
