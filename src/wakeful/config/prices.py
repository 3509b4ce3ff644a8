"""What a call costs, from the price list that ships inside genai-prices. Nothing is fetched.

All amounts are US dollars. A paid service that the list lacks is counted at an assumed price that
errs high, so that the cap on money binds there too.
"""

import ipaddress
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from wakeful.config.hosts import HOSTS, default_name
from wakeful.config.tables.model import ModelChoice, Price
from wakeful.core.cost import Charge, Usage

ASSUMED = Price(input=5, output=25)
ENGINE_FEES = {"brave": 0.005, "tavily": 0.008}  # for one search, paying as you go
_ASSUMED_SEARCH = 0.035
_ASSUMED_AUDIO_MINUTE = 0.01
_HOME_NETWORKS = (".local", ".lan", ".internal", ".localhost", ".home.arpa", ".ts.net")


def price(choice: ModelChoice, usage: Usage, at: datetime) -> float | None:
    """The owner's price or the listed one. An unknown price is None and never zero."""
    if choice.price:
        return _at_rate(choice.price, usage)
    if choice.provider == "ollama":
        return None if choice.name.endswith((":cloud", "-cloud")) else 0.0
    return _of_model(
        choice,
        at,
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        cache_write_1h_tokens=usage.cache_write_hour,
    )


def cost(choice: ModelChoice, usage: Usage, at: datetime) -> float | None:
    """The cost that counts towards the caps. None for the owner's own server, and for Ollama."""
    if kept := usage.cache_write_half_day:  # No list has this: it costs 2.5 times, and not 1.25.
        usual = cost(choice, replace(usage, cache_write_half_day=0), at)
        return usual and usual + 1.25 * (cost(choice, Usage(kept), at) or 0)
    known = price(choice, usage, at)
    if known is None:
        return _at_rate(ASSUMED, usage) if charges_by_use(choice) else None
    return known + _unlisted_hour_premium(choice, usage, at)


def is_assumed(choice: ModelChoice, at: datetime) -> bool:
    return charges_by_use(choice) and price(choice, Usage(1, 1), at) is None


_is_assumed_on = lru_cache(16)(is_assumed)  # This spares each call a second search of the list.


def itemised(charge: Charge, choices: Iterable[ModelChoice], at: datetime) -> Charge:
    """Add what the bill needs to know, so that showing it never loads the price list."""
    names = {f"{c.provider}/{c.name or default_name(c.provider)}": c for c in choices}
    if not (charge.cost and (choice := names.get(charge.model))):
        return charge
    written = charge.usage.cache_write
    fee = written and cost(choice, replace(charge.usage, input=written, output=0, cache_read=0), at)
    guessed = _is_assumed_on(choice, at.replace(hour=0, minute=0, second=0, microsecond=0))
    return replace(charge, is_assumed=guessed, cache_cost=min(fee or 0.0, charge.cost))


def search_fee(choice: ModelChoice, at: datetime) -> float:
    """What the model's provider asks for each search, on top of the tokens."""
    return _of_model(choice, at, web_searches=1) or _ASSUMED_SEARCH


def jev(name: str, usage: Usage, at: datetime) -> float:
    listed = _listed(name, at, {"input_tokens": usage.input}, provider="typesafe")
    return _at_rate(ASSUMED, usage) if listed is None else listed


def transcription(model: str, url: str, seconds: float, at: datetime) -> float | None:
    counts = {"audio_seconds": seconds, "input_audio_seconds": seconds}
    # A model that is listed by the token comes out as zero here.
    if listed := _listed(model, at, counts, url=url):
        return listed
    return None if _is_at_home(url) else _ASSUMED_AUDIO_MINUTE * seconds / 60


def _of_model(choice: ModelChoice, at: datetime, **counts: float) -> float | None:
    if choice.provider == "openai-compatible":
        # The same weights cost differently on each host, so only the address can tell.
        return _listed(choice.name, at, counts, url=choice.base_url)
    name = choice.name or default_name(choice.provider)
    return _listed(name, at, counts, provider=choice.provider)


def _listed(
    name: str, at: datetime, counts: dict[str, float], *, provider: str = "", url: str | None = None
) -> float | None:
    import genai_prices

    try:
        usage = genai_prices.Usage(**{key: count for key, count in counts.items() if count})
        seller: dict[str, Any] = {"provider_api_url": url} if url else {"provider_id": provider}
        found = genai_prices.calc_price(usage, name, genai_request_timestamp=at, **seller)
    # ValueError means that a server's token counts do not add up.
    except (LookupError, ValueError):
        return None
    return float(found.total_price)


def _unlisted_hour_premium(choice: ModelChoice, usage: Usage, at: datetime) -> float:
    """The extra cost of caching for an hour: twice the input price, and not always listed."""
    if not (hour := usage.cache_write_hour):
        return 0
    plain = price(choice, Usage(hour), at) or 0
    listed = price(choice, Usage(hour, cache_write=hour, cache_write_hour=hour), at) or 0
    return max(2 * plain - listed, 0)


def _at_rate(rate: Price, usage: Usage) -> float:
    """The cost at a given rate, with the usual terms for a cache.

    Reading costs a tenth of the input price, writing 1.25 times, and writing for an hour twice.
    """
    premium = 0.25 * usage.cache_write + 0.75 * usage.cache_write_hour
    read = usage.input - 0.9 * usage.cache_read + premium
    return (read * rate.input + usage.output * rate.output) / 1e6


def charges_by_use(choice: ModelChoice) -> bool:
    if choice.provider == "openai-compatible":
        return not _is_at_home(choice.base_url or "")
    return choice.provider in HOSTS


@lru_cache(16)
def _is_at_home(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_HOME_NETWORKS)
