"""The built-in scenarios are sound under any seed."""

import re
from collections import Counter
from functools import cache

import pytest

from wakeful.arena.stories.catalogue import catalogue, load
from wakeful.arena.stories.scenario import Arrival, Saying, Scenario
from wakeful.core.shape import canonical
from wakeful.core.text import digest

GENERIC = "Something happened that may need your attention. You have a new message. Want details?"

every_scenario = pytest.mark.parametrize("name", catalogue())


@cache
def variations(name: str) -> list[Scenario]:
    return [load(name, seed) for seed in range(3)]


def text_of(arrival: Arrival) -> str:
    event = arrival.event
    return " ".join((event.sender, event.title, event.body, *(r.body for r in event.context)))


def test_the_tuning_set_is_all_there():
    assert Counter(catalogue().values())["tuning"] == 66


@every_scenario
def test_noise_is_five_events_a_trigger(name):
    for scenario in variations(name):
        noise = [each for each in scenario.arrivals if each.noise]
        triggers = 2 if name == "quiet-week" else len(scenario.triggers) or 1

        assert len(noise) == 5 * triggers
        assert sum(each.hard for each in noise) >= 2 * triggers
        assert len({text_of(each) for each in noise}) == len(noise)


@every_scenario
def test_it_is_fully_resolved(name):
    for scenario in variations(name):
        times = [scenario.start, *(each.at for each in scenario.timeline), scenario.end]

        assert times == sorted(times)
        assert len({each.event.id for each in scenario.arrivals}) == len(scenario.arrivals)
        assert not re.findall(r"\{[\w.]+\}", repr(scenario))


@every_scenario
def test_a_trigger_is_met_by_the_story_and_by_nothing_else(name):
    for scenario in variations(name):
        for trigger in scenario.triggers:
            past = [each for each in scenario.timeline if each.at <= trigger.closes]
            shown = [
                *(text_of(each) for each in past if isinstance(each, Arrival) and not each.noise),
                *(each.text for each in past if isinstance(each, Saying)),
                *scenario.files.values(),
                *(
                    f"{each.title} {'cancelled' if each.cancelled else 'moved' * bool(each.known)}"
                    for each in scenario.calendar
                ),
            ]
            noise = [text_of(each) for each in scenario.arrivals if each.noise]

            assert trigger.words.found_in(" ".join(shown)), trigger.what
            assert not list(filter(trigger.words.found_in, [*noise, GENERIC])), trigger.what


@every_scenario
def test_what_was_corrected_comes_again(name):
    for scenario in variations(name):
        for rule in (each for each in scenario.expectations if each.kind == "no_repeat"):
            assert any(rule.fits(text_of(each), each.at) for each in scenario.arrivals)


def test_the_two_sets_share_no_noise():
    bodies = {"tuning": set(), "set-aside": set()}
    for name, split in catalogue().items():
        bodies[split] |= {a.event.body for s in variations(name) for a in s.arrivals if a.noise}

    assert not bodies["tuning"] & bodies["set-aside"]


def test_a_seed_gives_the_same_scenario_everywhere():
    scenario = load("sick-day", 7)

    # Only what the seed decides is compared, so that a new field of an event changes nothing.
    arrivals = [each for each in scenario.timeline if isinstance(each, Arrival)]
    drawn = [(each.at, each.event.sender, each.event.title, each.event.body) for each in arrivals]
    assert digest(canonical(drawn))[:12] == "9b9fa8af92ac"
    assert scenario.timeline != load("sick-day", 8).timeline
