"""All that an owner can ask of a small model.

To add an intent, write the function that serves it, add its row here, and add its name and meaning
to one of the questions in prompts/guide_intents.toml.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from wakeful.thread.guide import (
    calendar,
    follow_ups,
    itself,
    keeping,
    looking,
    mail,
    pages,
    reminders,
    talk,
    work,
)
from wakeful.thread.guide.task import Task


@dataclass(frozen=True)
class Intent:
    # It returns what to tell the owner, or nothing if a receipt says it all.
    serve: Callable[[Task], Awaitable[str]]
    tool: str = ""  # the tool that it needs, and the only one with which it changes anything
    # If it changes something, these words end "Would you like me to…", which is asked in doubt.
    offer: str = ""
    lacking: str = ""  # what the owner is told if this home does not have the tool


_NO_CALENDAR = "I have no calendar to look in. `wakeful source add` connects one."
_NO_SOURCES = "I have no mail or folder to search. `wakeful source add` connects one."

INTENTS = {
    "remind": Intent(reminders.remind, "set_reminder", "set a reminder"),
    # In a home that has a calendar, this is a job.
    "appointment": Intent(reminders.in_place_of_entry, "set_reminder", "set a reminder"),
    "routine": Intent(reminders.brief_later, "schedule_heartbeat", "send you that at a set time"),
    "move": Intent(reminders.move, "change_schedule", "move a reminder"),
    "cancel": Intent(reminders.cancel, "cancel_schedule", "cancel a reminder"),
    "mute": Intent(keeping.mute, "set_preference", "stop telling you about that"),
    "alert": Intent(keeping.alert, "set_preference", "look out for news of that"),
    "each_event": Intent(
        calendar.set_rule, "set_calendar_rule", "do that for each such appointment", _NO_CALENDAR
    ),
    "watch": Intent(pages.watch, "watch_page", "watch that page"),
    "unanswered": Intent(follow_ups.await_answer, "follow_up", "tell you if no answer comes"),
    "more_time": Intent(follow_ups.postpone, "follow_up", "wait longer for that answer"),
    "settled": Intent(follow_ups.close, "follow_up", "close a follow-up"),
    "quiet": Intent(keeping.quiet, "set_preference", "hold my messages for a while"),
    "resume": Intent(keeping.lift, "remove_preference", "take back one of your preferences"),
    "rule": Intent(keeping.rule, "remember", "keep that as a standing Rule"),
    "note": Intent(keeping.note, "remember", "make a note of that"),
    "forget": Intent(keeping.forget, "remember", "remove a Rule or a Note"),
    "job": Intent(work.start, "dispatch", "start a job for that"),
    "abort": Intent(work.cancel, "cancel_job", "cancel a job"),
    "revise": Intent(work.revise, "steer_job", "change the draft that waits for your approval"),
    "retry": Intent(work.retry, "retry_job", "try a job again"),
    "calendar": Intent(looking.agenda, "read_agenda", lacking=_NO_CALENDAR),
    "inbox": Intent(looking.inbox),
    "brief": Intent(looking.brief),
    "pending": Intent(follow_ups.show),
    "list": Intent(looking.schedules),
    "find": Intent(mail.in_mail, "search_sources", lacking=_NO_SOURCES),
    "attachment": Intent(mail.in_attachment, "search_sources", lacking=_NO_SOURCES),
    "memory": Intent(looking.in_memory),
    "progress": Intent(work.progress),
    "time": Intent(looking.clock),
    "weather": Intent(looking.weather, "weather", lacking="Weather is turned off in my settings."),
    "search": Intent(looking.on_the_web),
    "manual": Intent(itself.explain),
    "why": Intent(itself.why),
    "setting": Intent(itself.change_setting, "propose_setting"),  # Its card does the asking.
    "device": Intent(talk.cannot),
    "chat": Intent(talk.chat),
}
