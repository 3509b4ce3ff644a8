"""The routes of Mind and of its people."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from wakeful.config.tables.triage import Level
from wakeful.core.preference import Kind, NewPreference
from wakeful.core.when import When
from wakeful.owner.pages import mind, people
from wakeful.owner.talk import feedback, follow_ups, page_watches, preferences, schedules
from wakeful.store.tables.follow_ups import State
from wakeful.web.console.area import Action, Done, Download, Page, Text, undoable
from wakeful.web.console.asking import Ask


@dataclass(frozen=True)
class Setting:
    level: Level


@dataclass(frozen=True)
class PreferenceForm:
    kind: Literal["mute", "alert", "quiet"]
    topic: str
    unless: str = ""
    until: str = ""


@dataclass(frozen=True)
class Treatment:
    address: str
    level: people.Level


@dataclass(frozen=True)
class Move:
    at: str


@dataclass(frozen=True)
class Interval:
    every: str


async def _mind(ask: Ask) -> object:
    known = await asyncio.to_thread(mind.remembered, ask.ledger.home)
    return await ask.ledger.survey(mind.look, known, ask.settings)


async def _fold(ask: Ask) -> object:
    return await ask.ledger.survey(mind.fold, ask.number, ask.count("after"))


async def _people(ask: Ask) -> object:
    words = ask.request.query_params.get("q", "")
    return await ask.ledger.survey(people.look, ask.settings, words, ask.count("after"))


async def _set_lane(ask: Ask) -> str:
    if (level := (await ask.body(Setting)).level) == "act":
        await ask.insist_on_the_owner()
    return await ask.ledger.write(feedback.set_level, ask.settings, ask.name, level)


async def _add_rule(ask: Ask) -> str:
    text = (await ask.body(Text)).text
    return await asyncio.to_thread(mind.add_rule, ask.ledger.home, ask.settings, text)


async def _remove_line(ask: Ask) -> str:
    return await asyncio.to_thread(mind.remove_line, ask.ledger.home, (await ask.body(Text)).text)


async def _add_preference(ask: Ask) -> Done:
    form, now = await ask.body(PreferenceForm), ask.ledger.clock.now()
    await ask.insist_on_the_owner()
    until = When.of(form.until).end(now, ask.settings.zone) if form.until.strip() else None
    new = NewPreference(Kind(form.kind), form.topic, unless=form.unless, until=until)
    return await undoable(ask, preferences.add, ask.settings, new)


async def _drop_dislike(ask: Ask) -> str:
    text = (await ask.body(Text)).text
    return f"Removed: {await ask.ledger.write(preferences.drop_dislike, text)}"


async def _treat_person(ask: Ask) -> Done:
    body = await ask.body(Treatment)
    await ask.insist_on_the_owner()
    return await undoable(ask, people.set_level, ask.settings, body.address, body.level)


async def _close_follow_up(ask: Ask, how: State) -> Done:
    return await undoable(ask, follow_ups.close, ask.settings, ask.number, how)


async def _move_follow_up(ask: Ask) -> Done:
    return await undoable(ask, follow_ups.move, ask.settings, ask.number, (await ask.body(Move)).at)


async def _set_interval(ask: Ask) -> Done:
    every = (await ask.body(Interval)).every
    return await undoable(ask, page_watches.set_interval, ask.number, every)


PAGES = {
    "/mind": Page("mind", _mind),
    "/mind/people": Page("people", _people),
    "/mind/folds/{number}": Page("fold", _fold),
}
ACTIONS: dict[str, Action] = {
    "/lanes/{name}": _set_lane,
    "/memory/add": _add_rule,
    "/memory/remove": _remove_line,
    "/preferences/add": _add_preference,
    "/preferences/{number}/remove": lambda ask: undoable(ask, preferences.remove, ask.number),
    "/dislikes/remove": _drop_dislike,
    "/people/set": _treat_person,
    "/followups/{number}/done": lambda ask: _close_follow_up(ask, State.DONE),
    "/followups/{number}/drop": lambda ask: _close_follow_up(ask, State.DROPPED),
    "/followups/{number}/move": _move_follow_up,
    "/pages/{number}/cancel": lambda ask: undoable(ask, page_watches.cancel, ask.number),
    "/pages/{number}/every": _set_interval,
    "/schedules/{number}/cancel": lambda ask: undoable(
        ask, schedules.cancel, ask.number, ask.settings.zone
    ),
    "/calendar-rules/{number}/remove": lambda ask: undoable(
        ask, schedules.remove_calendar_rule, ask.number
    ),
}
DOWNLOADS: dict[str, Download] = {}
