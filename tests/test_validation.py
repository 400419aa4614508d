"""Which weights forging hands back. An agent here is a rule that says which seeds it passes how far."""

from dataclasses import replace

import pytest
from helpers import blank_weights

from forger.algorithms.settings import PLAY_SETTINGS
from forger.evaluation import validation
from forger.evaluation.statistics import paired_lead
from forger.evaluation.validation import Allowance, Validation
from forger.rollout.outcome import Outcome

CHAIN = blank_weights("wood:1 sapling:1 stone:1")


@pytest.fixture
def kept(monkeypatch, tmp_path):
    """The number of the agent that is handed back, and the episodes that the start has played."""

    def kept(*agents, episodes=None, steps=1000):
        counts = [0] * len(agents)

        def played(_, snapshot, seeds):
            number = snapshot.training["number"]
            counts[number] += len(seeds)
            return [Outcome(seed, steps=1, passed=[1] * agents[number](seed % 1000)) for seed in seeds]

        monkeypatch.setattr(validation, "played", played)
        snapshots = [replace(CHAIN, training={"number": number}) for number in range(len(agents))]
        own = Validation(None, snapshots[0], 0, Allowance(episodes, steps=30), tmp_path)
        for snapshot in snapshots:
            own.score(snapshot, 0, steps)
        own.decide()
        assert [score.kept for score in own.scores].index(True) == own.best.training["number"]
        return own.best.training["number"], counts[0]

    return kept


def test_a_lead_is_in_standard_errors_of_the_differences():
    assert paired_lead([1, 1, 1, 1], [1, 1, 0, 0]) == pytest.approx(3**0.5)  # 0.5, with an error of 0.29
    assert paired_lead([100, 0, 50], [101, 1, 51]) < -100 and paired_lead([1, 1], [1, 1]) == 0


def test_the_goal_outweighs_the_way_to_it_which_decides_where_neither_gets_there(kept):
    assert kept(lambda seed: 3 * (seed % 2), lambda seed: 2)[0] == 0
    assert kept(lambda seed: 1, lambda seed: 2) == (1, 30)


def test_later_weights_give_way_only_to_measurably_better_ones(kept):
    assert kept(lambda _: 0, lambda seed: 3, lambda seed: 3 * (seed != 7))[0] == 2
    assert kept(lambda _: 0, lambda seed: 3, lambda seed: 3 * (seed > 7))[0] == 1


@pytest.mark.parametrize(
    ("names", "episodes", "picked"),
    [(PLAY_SETTINGS, 30, (0.05, 0)), (PLAY_SETTINGS[1:], 30, (0.2, 0)), ((), 30, None), (PLAY_SETTINGS, 29, None)],
)
def test_forged_weights_are_judged_with_the_play_settings_that_suit_them(
    monkeypatch, tmp_path, names, episodes, picked
):
    def played(_, snapshot, seeds):
        """Forged, it trips over a penalty, and a low temperature stalls one game where it wins two."""
        is_cold, is_forged = snapshot.control.temperature < 0.04, bool(snapshot.training)
        wins = 0 if snapshot.world.rut_penalty else 25 if snapshot.control.temperature < 0.1 else 20
        reach = [3 * (is_cold <= number < wins + 2 * is_cold) for number in range(len(seeds))]
        return [Outcome(0, passed=[1] * (steps if is_forged else 1)) for steps in reach]

    monkeypatch.setattr(validation, "played", played)
    clone = replace(CHAIN.playing_at(0.2, 0.1), training={})
    own = Validation(None, clone, 0, Allowance(episodes), tmp_path)
    for snapshot in (clone, replace(clone, training={"forged": True})):
        own.score(snapshot, 0, 0)
    own.tune(names, explored_at=0.05)
    own.decide()
    assert (own.best.control.temperature, own.best.world.rut_penalty) == (picked or (0.2, 0.1))
    assert bool(own.best.training) == bool(picked)


def test_an_open_question_gets_more_seeds_unless_their_number_was_given_or_they_cost_too_much(kept):
    def start(seed):
        return 3 * (seed != 3)

    def lucky_at_first(seed):
        return 3 * (seed < 30 or seed % 3 > 0)

    assert kept(start, lucky_at_first) == (0, 60)
    assert kept(start, lucky_at_first, episodes=30) == kept(start, lucky_at_first, steps=59) == (1, 30)
    assert kept(start, start) == (1, 30)
