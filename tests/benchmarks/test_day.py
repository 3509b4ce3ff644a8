from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.day import living, versions
from benchmarks.day.billing import (
    AN_HOUR,
    FIVE_MINUTES,
    HALF_A_DAY,
    HALF_AN_HOUR,
    Block,
    Cache,
    Rejected,
)
from benchmarks.day.provider import openai_blocks

START = datetime(2026, 1, 1, tzinfo=UTC)
CLAUDE, GPT = "claude-sonnet-5-5", "gpt-6.1-terra"


def block(letter, keep=None, tokens=1000):
    return Block("user", letter * 4 * (tokens - 3), keep)


def bill(cache, minutes, *blocks, model=CLAUDE):
    return cache.bill(model, blocks, 0, START + timedelta(minutes=minutes))


def test_a_read_renews_the_cache_and_a_longer_gap_pays_for_it_again():
    cache, prompt = Cache(), (block("a"), block("b", FIVE_MINUTES))
    dollars = [bill(cache, minutes, *prompt).dollars for minutes in (0, 4, 8, 14)]
    assert dollars == pytest.approx([0.005, 0.0002, 0.0002, 0.005])


def test_each_lifetime_has_its_premium_and_the_longer_comes_first():
    cache, prompt = Cache(), (block("a", AN_HOUR, 2000), block("b", FIVE_MINUTES), block("c"))
    assert bill(cache, 0, *prompt).dollars == pytest.approx(0.008 + 0.0025 + 0.002)
    later = bill(cache, 59, *prompt)
    assert (later.read, later.written, later.written_for_an_hour) == (2000, 1000, 0)
    with pytest.raises(Rejected):
        bill(cache, 60, block("a", FIVE_MINUTES), block("b", AN_HOUR))
    with pytest.raises(Rejected):
        bill(cache, 60, *[block("a", AN_HOUR)] * 5)


def test_only_a_long_enough_prefix_that_ended_at_a_breakpoint_is_read():
    cache = Cache()
    assert bill(cache, 0, block("a", AN_HOUR)).written == 0
    bill(cache, 0, block("a"), block("b"), block("c", AN_HOUR))
    assert bill(cache, 1, block("a"), block("b"), block("d", AN_HOUR)).read == 0
    assert bill(cache, 1, block("a"), block("b"), block("c", AN_HOUR), model=GPT).read == 0


@pytest.mark.parametrize(
    ("model", "between", "read"), [(CLAUDE, 18, 2000), (CLAUDE, 19, 0), (GPT, 50, 2000)]
)
def test_claude_looks_back_twenty_blocks(model, between, read):
    cache = Cache()
    bill(cache, 0, block("a", FIVE_MINUTES, 2000), model=model)
    longer = (block("a", None, 2000), *[block("b")] * between, block("c", FIVE_MINUTES))
    assert bill(cache, 1, *longer, model=model).read == read


def test_openai_writes_for_half_an_hour_unless_it_is_asked_not_to():
    body = {"input": [{"role": "user", "content": "Hello."}]}
    assert openai_blocks(body)[-1].keep == timedelta(minutes=30)
    assert not openai_blocks(body | {"prompt_cache_options": {"mode": "explicit"}})[-1].keep


def test_half_a_day_costs_twice_half_an_hour_even_for_what_is_cached_already():
    cache, steps = Cache(), ((0, HALF_AN_HOUR), (1, HALF_A_DAY), (700, HALF_A_DAY))
    bills = [bill(cache, minutes, block("a", keep, 2000), model=GPT) for minutes, keep in steps]
    assert [each.dollars for each in bills] == pytest.approx([0.0025, 0.005, 0.0001])


def test_the_day_finds_the_parts_of_this_version(world):
    assert living.Life
    assert all(map(versions.part, ("Clock", "Ledger", "LookAhead", "read_mail", "hear")))
    assert all(duty.step for duty in versions.watch_duties(world.ledger, world.settings).values())
