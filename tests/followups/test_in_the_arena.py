from dataclasses import replace

from tests.arena.playing import at, played, scripted, story
from tests.support.model import text_of
from wakeful.arena.stories.scenario import Appointment, Arrival
from wakeful.core.event import Incoming, Signals


async def test_a_storys_notice_meets_its_calendar():
    bulk = Signals(kind="mail", address="news@luna.example", bulk=True)
    news = Incoming("a", "mail", sender="Luna", title="Our new wines", signals=bulk)
    closed = replace(news, id="b", title="The kitchen rests tonight")
    scenario = replace(
        story(Arrival(at(1), news), Arrival(at(2), closed)),
        calendar=(Appointment("dinner", "Dinner", at(8), at(10), "Luna"),),
    )
    model = scripted()
    model.choices.otherwise = lambda asked: "yes" if "rests" in asked.text else "no"

    model.screenings.otherwise = "bulletin"

    await played(scenario, model)

    assert len(model.choices.requests) == 2
    seen = [text_of(request) for request in model.thread.requests]
    assert any(
        "rests tonight" in each and "this calendar entry:\n> Dinner" in each for each in seen
    )
    assert not any("new wines" in each for each in seen)
