"""The search of the inbox, on both databases."""

from datetime import timedelta

import pytest

from wakeful.core.errors import BadInput
from wakeful.store.care import copying, erasure, retention
from wakeful.store.care.phrases import Phrases
from wakeful.store.db.tx import Tx
from wakeful.store.tables import event_search, events, log

TEXTS = {
    "cafe": {"sender": "Zoë Müller <zoe.m+work@example.org>", "body": "CAFÉ in der Straße, Łódź"},
    "decoy": {"sender": "zoe.m@other.example", "body": "Work for example.org; invoices 4711"},
    "tokyo": {"body": "明日の東京会議はiPhoneで"},
    "kyoto": {"body": "京都から東へ"},
    "thai": {"body": "พรุ่งนี้ประชุมที่กรุงเทพ"},
    "hindi": {"body": "बिजली का बिल", "signals": {"address": "desk@power.example"}},
    "greek": {"body": "Ο ΛΟΓΑΡΙΑΣΜΌΣ, Счёт"},
    "syntax": {"body": 'He said "this OR that" (not near); 100% it\'s a_b'},
    "power": {"body": "Ihre Stromrechnung für den Mietvertrag"},
    "code": {"body": "Your sign-in code is 482913."},
}
SEARCHES = {
    "cafe STRASSE lodz": ["cafe"],
    "Mu\u0308ller": ["cafe"],
    "<ZOE.M+work@example.org>": ["cafe"],
    "@example.org": ["cafe"],
    "zoe": ["cafe", "decoy"],
    "invoice 4711": ["decoy"],
    "invoice cafe": [],
    "47": [],
    "strom rechnung vertrag": ["power"],
    "rechnung cafe": [],
    "nung": [],
    "gnunhcer": [],
    "東京": ["tokyo"],
    "京": ["tokyo", "kyoto"],
    "会議 iphone": ["tokyo"],
    "ประชุม": ["thai"],
    "बिजली desk@power.example": ["hindi"],
    "बाल": [],
    "λογαριασμος счет": ["greek"],
    "cafe OR invoice": [],
    '"this OR': ["syntax"],
    "NOT NEAR(that* -said ^he & it's \\ a_b:": ["syntax"],
    "he said this or that not nea": ["syntax"],
    "%": [],
    "\x00 ' \"": [],
    "sign-in code": ["code"],
    "482913": [],
}


def found(world, words):
    return [event.ref for event in world.do(events.inbox, None, words)]


async def test_words_are_found_in_any_script_and_are_never_syntax(world):
    world.push(*({"id": name, **keys} for name, keys in TEXTS.items()))

    assert {words: found(world, words) for words in SEARCHES} == SEARCHES
    world.push(*({"id": f"more-{number}", "body": "Filler"} for number in range(29)))

    # Those events are in the index now, and some of the later ones are not yet.
    assert world.do(Tx.value, "SELECT count(*) FROM event_search") == 32
    assert world.do(event_search.find, "filler", 9) == list(range(39, 30, -1))
    assert {words: found(world, words) for words in SEARCHES} == SEARCHES
    assert world.do(event_search.find, "zoe", 5, before=2) == [1]
    with pytest.raises(BadInput, match="at most 200"):
        found(world, "long " * 50)


async def test_the_index_follows_a_copy_retention_and_forget(world, join):
    world.push({"id": "old", "body": f"Quokka wombat {'filler ' * 9000}numbat"})
    other = join("sqlite")
    with other.ledger.transaction() as target:
        target.run("DELETE FROM marks")
        world.do(copying.copy, target)
    assert found(world, "numbat") == found(other, "numbat") == ["old"]

    entry = world.do(log.append, log.Kind.OUTSIDE, "", None)
    world.do(Tx.update, "events", 1, state="done", entry=entry)
    world.do(retention.trim_events, world.clock.now() + timedelta(days=1))
    assert not found(world, "numbat") and found(world, "quokka") == ["old"]

    world.do(erasure.erase, Phrases(["quokka"]))
    assert not found(world, "quokka") and found(world, "wombat") == ["old"]
    index = "event_search" if world.ledger.shared else "event_search_data"
    stored = repr(world.do(Tx.run, f"SELECT * FROM {index}"))
    assert "ombat" in stored and "uokka" not in stored and "umbat" not in stored
