"""Handles each update from a chat app. Only the paired user is treated as the owner."""

import re
from dataclasses import dataclass, replace

from wakeful import prompts
from wakeful.channels import pairing
from wakeful.config.settings import Settings
from wakeful.config.tables.channels import Chat
from wakeful.core import pasted
from wakeful.core.channel import Attachment, ChatUpdate, Part, Person, Span, TwoWay
from wakeful.core.errors import ErrorClass, Failure, Refused, WakefulError
from wakeful.core.event import Incoming, Signals
from wakeful.core.job import JobState
from wakeful.core.text import clean, digest, one_line, quote, terms
from wakeful.inbox.accept import accept
from wakeful.outbox import letters
from wakeful.owner.talk import feedback, files, say
from wakeful.store.db.ledger import Ledger, LedgerError
from wakeful.store.db.tx import Tx
from wakeful.store.tables import chats, jobs, messages, proposals, sources
from wakeful.store.tables.chats import Delivery
from wakeful.store.tables.messages import Message

_ANSWERS = ("👍", "👎")
_LABELS = {emoji: label for label, emoji in letters.EMOJI.items()}
_ON_A_CARD = {"Approve": "Allow", "Reject": "Decline"}  # The same two emoji answer a card.
_FEELINGS = {"👍": "thanks", "❤": "thanks", "🙏": "thanks", "👎": "dont"}
_PAIRED = "We are paired. This is the same conversation as everywhere else; {}help lists commands."
_MOVED = "From now on I write to you here."
_UNPROVEN = (
    "I ignored a message from your account, because it did not come encrypted from a device that "
    "I trust. If it was yours, verify that device from one that you already use, or run `wakeful "
    "channel pair {}`. If not, change your Matrix password."
)
_UNPROVEN_TAP = (
    "That reaction does not show which device sent it, so I did nothing. Reply to the message "
    "with {} instead."
)


@dataclass(frozen=True)
class ChatReceiver:
    ledger: Ledger
    settings: Settings
    name: str
    own: Chat
    channel: TwoWay

    async def hear(self, heard: ChatUpdate) -> None:
        """Handle one update. Once this returns it is stored, so the app may forget it."""
        ledger, home = self.ledger, self.ledger.home
        if await ledger.read(chats.is_known, self.name, heard.id):
            return
        paired, speaker = pairing.of(home, self.name, self.own), Person(heard.user, heard.chat)
        in_person = heard.private and heard.kind == "message" and not heard.automated
        if not paired.owner:
            if in_person and paired.fits(heard.text, ledger.clock.now()):
                pairing.settle(home, self.name, paired, speaker, heard.keys)
                await ledger.write(self._done, heard, _PAIRED.format(self.channel.mark))
            elif heard.kind == "encrypted" and heard.private:  # It may have been the pairing code.
                await self._unreadable_code(heard)
        elif not heard.private:
            if heard.kind == "encrypted":
                await ledger.write(self._unreadable_in_group, heard, paired.owner)
            elif heard.kind == "message" and not heard.edited:
                await ledger.write(self._overhear, heard, paired.owner, paired.trusts(heard.keys))
        elif heard.user == paired.user and not heard.automated:
            if in_person and not paired.trusts(heard.keys):
                await ledger.write(self._done, heard, _UNPROVEN.format(self.name))
                return
            if speaker == paired.owner and heard.keys and not paired.keys:
                # The owner has turned encryption on in a chat that was paired in the clear.
                pairing.settle(home, self.name, paired, speaker, heard.keys)
            if in_person and speaker != paired.owner and await self._may_move(heard):
                pairing.settle(home, self.name, paired, speaker, heard.keys)
                if heard.text == "/here":
                    await ledger.write(self._done, heard, _MOVED)
                    return
                await ledger.write(chats.add_delivery, self.name, text=_MOVED)
            try:
                await self._obey(heard, paired.trusts(heard.keys))
            except WakefulError as error:
                if isinstance(error, LedgerError):
                    raise
                await ledger.write(self._done, heard, f"{str(error)[:1].upper()}{str(error)[1:]}")

    async def _may_move(self, heard: ChatUpdate) -> bool:
        """On Matrix a new room looks private until others are invited, so the owner must ask."""
        sending = await self.ledger.read(sources.get, chats.sending_key_of(self.name))
        return self.own.type != "matrix" or heard.text == "/here" or bool(sending.failures)

    async def _unreadable_code(self, heard: ChatUpdate) -> None:
        try:
            await self.channel.send(heard.chat, Part(digest(heard.id), (Span(_unread(heard)),)))
        except Failure:  # Nothing can be said in that room, so it is said everywhere else.
            text = f"On {self.name}, which waits for its code: {_unread(heard)}"
            await self.ledger.write(messages.report, f"unreadable:{self.name}", text)

    def _unreadable_in_group(self, tx: Tx, heard: ChatUpdate, owner: Person) -> None:
        """Tell the owner once, until a message in that group can be read again."""
        group = f"{self.name}/{heard.chat}"
        if heard.user == owner.user or chats.remarks(tx, group):
            place = quote(one_line(heard.title, 80) or heard.chat)
            messages.report(tx, f"unreadable:{group}", f"{_unread(heard)} It was in:\n{place}")
        self._done(tx, heard, "")

    async def _is_choice(self, heard: ChatUpdate) -> bool:
        """Whether this is a reply that holds only the emoji for one of a message's choices."""
        if not heard.about or heard.forwarded or heard.edited:
            return False
        label = _LABELS.get(heard.text.strip().removesuffix("\N{VARIATION SELECTOR-16}"), "")
        sent = await self.ledger.read(chats.delivery_by_part, self.name, heard.about)
        message = await self.ledger.read(letters.message_of, sent) if sent else None
        return bool(message and _as_named_in(message, label) in message.choices)

    async def _obey(self, heard: ChatUpdate, is_proven: bool) -> None:
        if heard.kind == "encrypted":
            reply = _unread(heard)
        elif heard.kind != "message" or await self._is_choice(heard):
            reply = await self._tapped(replace(heard, text=heard.text.strip()), is_proven)
        elif not say.is_command(heard.text) or heard.forwarded or heard.shared or heard.files:
            return await self._listen(heard)
        elif heard.edited:
            reply = "An edited command is not run. Send it again."
        else:
            reply = await self._command(re.sub(r"\A/start\b.*", "/help", heard.text))
        return await self.ledger.write(self._done, heard, reply)

    async def _command(self, text: str) -> str:
        return (await say.say(self.ledger, self.settings, text, remote=True)).reply

    async def _tapped(self, heard: ChatUpdate, is_proven: bool) -> str:
        """A button or a reaction only names a choice, whose command is read from the ledger."""
        if heard.kind == "press":
            key, _, label = heard.text.partition(":")
            sent = await self.ledger.read(chats.delivery_by_key, self.name, key)
        else:
            label = _LABELS.get(heard.text[:1], "")
            sent = await self.ledger.read(chats.delivery_by_part, self.name, heard.about)
        message = await self.ledger.read(_message_of, sent, label)
        label = _as_named_in(message, label) if message else label
        answers = message and message.kind == "question" and heard.text[:1] in _ANSWERS
        if message and (label in message.choices or answers) and not is_proven:
            return _UNPROVEN_TAP.format(heard.text[:1])
        if message and label in message.choices:
            reply = await self._command(message.choices[label])
            return await self._unless_reported(reply, message) if label == "Approve" else reply
        if heard.kind == "press":
            return "That button has nothing left to do."
        # A thumbs-up under an answer is only politeness, and must not promote a lane.
        feeling = _FEELINGS.get(heard.text[:1])
        if message and answers:
            # A thumb under a question answers it, and says nothing of whether it was welcome.
            asked = quote(one_line(message.own_words, 500))
            words = f"{heard.text[:1]}\n{pasted.REPLYING}\n{asked}"
            await self.ledger.write(say.hear, self.settings, words, self.name, quotes=True)
        elif feeling and message and message.by_agent and not message.prompted:
            return await feedback.react(self.ledger, self.settings, message.id, feeling)
        return ""

    async def _unless_reported(self, reply: str, card: Message) -> str:
        """The reply to an approval waits a moment, if the job's report may take its place."""
        job = await self.ledger.read(jobs.find, card.job or "")
        proposal = await self.ledger.read(proposals.of, card.job or "")
        is_approved = proposal and proposal.approved  # A refusal must reach the owner at once.
        is_reported = job and job.origin == "thread" and job.prompted
        if not (job and is_approved and is_reported and job.state is not JobState.CANCELLED):
            return reply
        await self.ledger.write(chats.add_delivery, self.name, text=reply, awaits=job.id)
        return ""

    async def _listen(self, heard: ChatUpdate) -> None:
        text = clean(heard.text).strip()
        lines = [_forwarded(text) if heard.forwarded and text else text]
        if heard.edited and text:
            lines.insert(0, prompts.render("owner.edited"))
        if heard.shared:
            lines.append(_forwarded(heard.shared))
        spoken, kept, lost = [], [], []
        for file in heard.files:
            try:
                path = await self._keep(heard, file)
            except (Failure, OSError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                lost.append(f"I could not get {one_line(file.name, 80)}: {cause}.")
                continue
            if file.voice and not heard.forwarded:
                spoken.append(path)
            else:
                kept.append(path)
                lines.append(files.note(path))
        quoted = heard.quoted or await self.ledger.read(_replied_to, self.name, heard.about)
        if quoted and text:
            lines.append(f"{pasted.REPLYING}\n{quote(one_line(quoted, 500))}")
        quotes = heard.is_reply or bool(quoted)

        def store(tx: Tx) -> None:
            if words := "\n".join(lines).strip():
                words = say.unescaped(words)
                say.hear(tx, self.settings, words, self.name, quotes=quotes, paths=kept)
            for path in spoken:
                chats.add_voice_note(tx, self.name, path)
            self._done(tx, heard, "\n".join(lost))

        await self.ledger.write(store)

    async def _keep(self, heard: ChatUpdate, file: Attachment) -> str:
        if not (content := await self.channel.download(file)):
            raise Failure(ErrorClass.INVALID, "it is empty")
        today = self.ledger.clock.now().astimezone(self.settings.zone).date()
        return files.keep(self.ledger.home, today, files.File(file.name, content))

    def _overhear(self, tx: Tx, heard: ChatUpdate, owner: Person, is_proven: bool) -> None:
        """Anybody can add a bot to a group, so it counts only once the owner has written in it."""
        group, own = f"{self.name}/{heard.chat}", heard.user == owner.user
        before = chats.remarks(tx, group)
        messages.report(tx, f"unreadable:{group}", None)
        attached = (
            prompts.render("owner.attached", name=one_line(file.name, 80)) for file in heard.files
        )
        shared = [quote(heard.shared)] if heard.shared else []
        body = "\n".join((clean(heard.text), *attached, *shared)).strip()
        if not body or not (own or before):
            return
        sender = one_line(heard.name or heard.user, 80)
        names = (owner.user, self.settings.owner.name, *self.settings.owner.handles)
        if heard.name != heard.user and any(terms(sender) == terms(name) for name in names):
            sender = f"namesake-{heard.user}"  # Anybody can use the owner's display name.
        addressed = own and heard.to_us and not (heard.forwarded or heard.automated)
        if addressed and say.is_command(heard.text):
            chats.add_delivery(tx, self.name, text="Commands work only here, in our private chat.")
        elif addressed and not is_proven:
            chats.add_delivery(tx, self.name, text=_UNPROVEN.format(self.name))
        elif addressed:
            # A quotation that opens the message must start a line to be recognised as one.
            gap = "\n" if pasted.is_in(body) else " "
            words = prompts.render("owner.in_group", group=group) + gap + body
            say.hear(tx, self.settings, words, self.name, quotes=heard.is_reply)
        elif not own:
            signals = Signals(
                kind="chat",
                address=heard.user.lower(),
                to=tuple(user.lower() for user in heard.to),
                topic=group,
                automated=heard.automated,
            )
            title = f"In the group {group} {one_line(heard.title, 80)}".strip()
            event = Incoming(
                heard.id, "", group, sender, title, body, before, owner.user, False, signals
            )
            accept(tx, [event], self.name, self.settings)
        chats.add_remark(tx, group, owner.user if own else sender, body)
        self._done(tx, heard, "")

    def _done(self, tx: Tx, heard: ChatUpdate, reply: str) -> None:
        chats.note(tx, self.name, heard.id)
        if reply:
            chats.add_delivery(tx, self.name, text=clean(reply))


def _unread(heard: ChatUpdate) -> str:
    return f"I could not read an encrypted message: {heard.text}."


def _forwarded(text: str) -> str:
    return prompts.render("owner.forwarded", text=quote(text))


def _as_named_in(message: Message, label: str) -> str:
    on_a_card = _ON_A_CARD.get(label, "")
    return on_a_card if on_a_card in message.choices else label


def _replied_to(tx: Tx, channel: str, part: str) -> str:
    """The text of our message that a reply points to. Some apps send only its id."""
    sent = chats.delivery_by_part(tx, channel, part) if part else None
    message = letters.message_of(tx, sent) if sent else None
    return message.text if message else ""


def _message_of(tx: Tx, sent: Delivery | None, label: str) -> Message | None:
    message = letters.message_of(tx, sent) if sent else None
    decides = message and label in message.choices and "Approve" in message.choices
    if message and decides and not letters.still_offered(tx, message):
        raise Refused(f"that proposal of job {message.job} no longer waits, so nothing was done.")
    return message
