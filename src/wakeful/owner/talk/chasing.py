"""Starts the job that drafts a reminder to somebody who has not answered."""

from dataclasses import replace

from wakeful import prompts
from wakeful.config.home import Home
from wakeful.config.settings import Settings
from wakeful.core.errors import Refused
from wakeful.core.text import quote
from wakeful.followups import keeping
from wakeful.store.db.tx import Tx
from wakeful.store.tables import follow_ups, jobs, mails, undos
from wakeful.store.tables.follow_ups import FollowUp, State


def chase(tx: Tx, home: Home, settings: Settings, number: int) -> str:
    awaited = follow_ups.get(tx, number)
    if awaited.state is not State.OPEN:
        raise Refused(f"follow-up {number} is {awaited.state}, so nobody needs a reminder.")
    if not (role := keeping.role_to_chase(settings, awaited)):
        raise Refused("I can chase only an awaited answer, by mail, at an address that I know.")
    matter = quote(f"{awaited.addresses[0]}: {awaited.what}")
    contract = role.contract(
        "mail",
        jobs.fresh_id(tx, "mail"),
        prompts.render("follow_ups.chase.objective", matter=matter),
        _unanswered_mail(tx, settings, awaited),
        home.root,
        draft=None,
        expires_in=None,
        must_propose=True,
    )
    for job in jobs.unfinished(tx):
        if replace(job.contract, id=contract.id) == contract:
            return f"Job {job.id} has that in hand already."
    jobs.submit(tx, contract, "thread")
    text = f"Started job {contract.id}, which drafts a reminder for you to approve."
    return undos.reply(tx, text, undos.CancelJob(contract.id))


def _unanswered_mail(tx: Tx, settings: Settings, awaited: FollowUp) -> list[str]:
    """The owner's mail as the job's input, so that the reminder goes into the same conversation."""
    mail = mails.get(tx, awaited.mail) if awaited.mail else None
    for name, account in settings.accounts.items():
        if mail and mail.sent and account.mail and account.mail == mail.source:
            return [f"reply:{name}/{mail.message_id.strip('<>')}"]
    return []
