"""Adds, changes and describes follow-ups. The agent and the owner share this code."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from email.utils import parseaddr
from zoneinfo import ZoneInfo

from wakeful.config.settings import Settings
from wakeful.config.tables.roles import Role
from wakeful.core.errors import BadInput
from wakeful.core.job import sends_out
from wakeful.core.spelling import spell_day, spell_time, spell_zone
from wakeful.core.text import at_most, one_line, quote, terms
from wakeful.core.words import COMMON
from wakeful.people import directory
from wakeful.people.directory import Person
from wakeful.store.db.tx import Tx
from wakeful.store.tables import follow_ups, mails, people
from wakeful.store.tables.follow_ups import FollowUp, Kind, NewFollowUp, Origin, State
from wakeful.store.tables.mails import Mail
from wakeful.store.tables.undos import RestoreFollowUp

MOST_OPEN = 200  # of those that the owner asked for, and as many again of the others
END_OF_DAY = time(17)  # What is due on a day is due then, while something can still be done.
RECENT = timedelta(days=30)
# A mail is dated by its sender's clock, and may have been on its way when the owner spoke.
ON_ITS_WAY = timedelta(hours=1)
_BUTTONS = 5


def name_words(name: str) -> set[str]:
    """The words of a name, without such as "the" and "my". Will and May are names all the same."""
    words = terms(name)
    articles = {word for word in name.split() if word in COMMON or word in ("The", "My")}
    return set(words) - {word.lower() for word in articles} or set(words)


def resolved(tx: Tx, new: NewFollowUp) -> NewFollowUp:
    """Find the person's addresses, and the mail between them that is still unanswered."""
    who, what = one_line(new.who, 120), one_line(new.what, 300)
    if not what:
        raise BadInput("say what the follow-up is about.")
    if not who and new.kind is Kind.WAITING:
        raise BadInput("say whose answer is awaited.")
    new = replace(new, who=who, what=what)
    if not (person := _person(tx, who, new.kind)):
        return new
    # It keeps the owner's word for the person, since a display name is outside text.
    new = replace(new, addresses=person.addresses)
    mail = _unanswered(tx, person, new.kind, what)
    return replace(new, thread=mail.thread, mail=mail.id) if mail else new


def _person(tx: Tx, who: str, kind: Kind) -> Person | None:
    if "@" in who:
        name, address = parseaddr(who)
        address = address.lower().strip(".,;:")
        if not all(address.partition("@")):
            raise BadInput(f'"{who}" is not one address.')
        stranger = Person(name or address, (address,), 0, 0, 0, 0, None)
        return next(iter(directory.named(tx, address)), stranger)
    found = directory.named(tx, " ".join(name_words(who))) if who else []
    # Anybody can send mail under a name, so those whom the owner has dealt with come first.
    known = [each for each in found if each.sent or each.met]
    if not known:
        return found[0] if len(found) == 1 else None
    likely = [each for each in known if _unanswered(tx, each, kind, "")] or known
    if len(likely) > 1:
        names = [one_line(f"{each.name} <{each.addresses[0]}>", 120) for each in likely]
        listed = quote("\n".join(at_most(names, 5)))
        raise BadInput(f"several people have that name. Which of them is meant?\n{listed}")
    return likely[0]


def _unanswered(tx: Tx, person: Person, kind: Kind, what: str) -> Mail | None:
    """Of the recent unanswered mails, the one whose subject fits best, or else the newest."""
    read = mails.sent_to if kind is Kind.WAITING else mails.received_from
    recent = [
        mail
        for address in person.addresses
        for mail in read(tx, address, 10)
        if not (mail.answered or mail.bulk or mail.automated) and mail.at > tx.now - RECENT
    ]
    words = set(terms(what)) - COMMON
    return max(recent, key=lambda m: (len(words & {*terms(m.subject)}), m.at), default=None)


def from_headers(tx: Tx, mail: Mail, kind: Kind) -> NewFollowUp:
    """The follow-up that a mail's headers alone would give."""
    addresses = (mail.recipients or mail.copied)[:5] if mail.sent else (mail.sender,)
    contact = people.get(tx, addresses[0])
    # A stranger may call themselves anything, so they go by their address.
    who = one_line(contact.name if contact.sent else "", 80) or contact.address
    what = mail.subject or "a mail with no subject"
    return NewFollowUp(kind, who, what, None, Origin.INFERRED, addresses, mail.thread, mail.id)


def add(tx: Tx, new: NewFollowUp) -> tuple[FollowUp, list[RestoreFollowUp]]:
    """Return the follow-up, and the steps of Undo. Asking twice for the same makes only one."""
    standing = follow_ups.still_open(tx)
    for known in standing:
        is_same = (known.addresses or known.who, known.what) == (new.addresses or new.who, new.what)
        was_inferred = new.mail and known.mail == new.mail and not known.is_asked_for
        if known.kind is new.kind and (is_same or was_inferred):
            if known.is_asked_for and not new.is_asked_for:
                return known, []
            return follow_ups.change(tx, known.id, **vars(new), is_past_due=False), [undo_of(known)]
    if sum(each.is_asked_for == new.is_asked_for for each in standing) >= MOST_OPEN:
        raise BadInput(f"{MOST_OPEN} follow-ups are open already. Close one first.")
    mail = mails.get(tx, new.mail) if new.mail else None
    added = follow_ups.add(tx, new, mail.at if mail else tx.now - ON_ITS_WAY)
    return added, [replace(undo_of(added), state=State.DROPPED)]


def close(tx: Tx, number: int, state: State, answer: int | None = None) -> FollowUp:
    return follow_ups.change(tx, number, state=state, closed=tx.now, answer=answer)


def reopen(tx: Tx, old: FollowUp, due: datetime | None) -> FollowUp:
    is_past_due = old.is_past_due and due == old.due
    return follow_ups.change(
        tx, old.id, state=State.OPEN, closed=None, answer=None, due=due, is_past_due=is_past_due
    )


def alter(tx: Tx, old: FollowUp, state: State, due: datetime | None) -> FollowUp:
    return reopen(tx, old, due) if state is State.OPEN else close(tx, old.id, state)


def role_to_chase(settings: Settings, each: FollowUp) -> Role | None:
    """The role that could remind this person by mail. It must be safe to show it private text."""
    role = settings.all_roles.get("mail") if each.kind is Kind.WAITING and each.addresses else None
    return role if role and "propose_mail" in role.tools and not sends_out(role.tools) else None


def undo_of(old: FollowUp) -> RestoreFollowUp:
    return RestoreFollowUp(old.id, old.state, old.due, old.origin)


def restore(tx: Tx, step: RestoreFollowUp, zone: ZoneInfo) -> str:
    old = follow_ups.change(tx, step.number, origin=step.origin)
    return describe(alter(tx, old, step.state, step.due), zone, tx.now)


def describe(each: FollowUp, zone: ZoneInfo, now: datetime) -> str:
    """What the owner did not word themselves is quoted, on a line of its own."""
    status = "" if each.state is State.OPEN else f" ({each.state})"
    if each.origin is Origin.OWNER:
        return f"Follow-up {each.id}{status}: {summary(each, zone, now)}"
    note = status if status or each.is_asked_for else ", which I inferred"
    return f"Follow-up {each.id}{note}:\n{quote(summary(each, zone, now))}"


def summary(each: FollowUp, zone: ZoneInfo, now: datetime) -> str:
    """One line, as in "waiting for Ann Roy: the lease, due Friday 8 January at 17:00"."""
    lead = {
        Kind.WAITING: f"waiting for {each.who}",
        Kind.OWED: f"you owe {each.who}" if each.who else "you owe",
        Kind.DEADLINE: f"to do for {each.who}" if each.who else "to do",
    }[each.kind]
    is_from_its_mail = each.origin is Origin.INFERRED and each.who in each.addresses
    if is_from_its_mail and each.kind is not Kind.WAITING:
        # A stranger's demand is theirs, and must not read as the owner's duty.
        lead = f"your mail with {each.who} names a task"
    if each.due:
        is_late = each.due <= now and each.state is State.OPEN
        when = f"{'was due' if is_late else 'due'} {spell_time(each.due, now, zone)}"
    else:
        when = f"since {spell_day(each.since.astimezone(zone).date(), now.astimezone(zone).date())}"
    return one_line(f"{lead}: {each.what.rstrip('.')}, {when}", 600)


def receipt(each: FollowUp, zone: ZoneInfo, now: datetime) -> str:
    """Say what was stored, and what will close it, so that a wrong person or time is noticed."""
    stored = describe(each, zone, now)
    if not each.is_asked_for or each.state is not State.OPEN:
        return stored
    addresses = one_line(" or ".join(each.addresses[:3]), 300)
    if each.kind is Kind.WAITING and addresses:
        closing = f"It closes when {addresses} answers. Otherwise I will tell you then."
    elif each.kind is Kind.WAITING:
        closing = (
            "I know no address for that name, so it closes when somebody of that name answers. "
            "Otherwise I will tell you then."
        )
    elif each.kind is Kind.OWED and addresses:
        closing = f"It closes when you write to {addresses} about it. Otherwise I will remind you."
    else:
        closing = "I will remind you then, unless you have closed it."
    gap = " " if each.origin is Origin.OWNER else "\n\n"  # The quotation has to end first.
    return f"{stored} ({spell_zone(zone)}).{gap}{closing}"


def with_name(tx: Tx, each: FollowUp) -> FollowUp:
    """For the owner to read. A stranger may call themselves anything, so their address stays."""
    is_nameless = each.origin is not Origin.OWNER and each.who in each.addresses
    name = one_line(people.get(tx, each.who).name, 60) if is_nameless else ""
    if not name or "@" in name:
        return each
    shown = f"{name} ({each.who})"
    return replace(each, who=shown, addresses=(shown,))  # `summary` still sees a stranger.


def listing(found: list[FollowUp], zone: ZoneInfo, now: datetime, most: int) -> str:
    lines = [f"Follow-up {each.id}, {summary(each, zone, now)}" for each in found]
    return quote("\n".join(at_most(lines, most)))


def drop_buttons(found: list[FollowUp]) -> dict[str, str]:
    """A tap for each of the newest that the owner did not ask for."""
    numbers = sorted(each.id for each in found if not each.is_asked_for)[-_BUTTONS:]
    return {f"Drop {number}": f"/drop {number}" for number in numbers}
