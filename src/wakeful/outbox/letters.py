"""Builds what a channel sends for one message: its text, any proposal, files and buttons."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from wakeful.channels import layout
from wakeful.core.channel import Button, Channel, Part, Span, TwoWay
from wakeful.core.job import JobState
from wakeful.core.text import count, one_line
from wakeful.core.tool import Draft, in_full
from wakeful.outbox import gathering
from wakeful.store.db.tx import Tx
from wakeful.store.tables import drafts, jobs, messages, proposals, records
from wakeful.store.tables.chats import Delivery
from wakeful.store.tables.messages import Message
from wakeful.store.tables.proposals import Proposal

AGAIN = "(This may have reached you already.)\n"
EMOJI = {"Approve": "✅", "Reject": "❌"}  # These reactions serve in a chat that has no buttons.
# The owner's commands, which are defined in a package above this one. A test compares the two.
COMMANDS = frozenset(
    """ack allow always answer approve brief budget cancel chase correct decline done dont drop
    edit followups grant help jobs lane lanes never omit pages pause preferences reject report
    resume retry review schedules status steer stop thanks undo unwatch""".split()  # noqa: SIM905
)
_SHOWN = 8000  # characters of a proposal; more goes as a file
_MOST_FILES, _LARGEST = 5, 20 << 20


@dataclass(frozen=True)
class Letter:
    text: str
    # The other fields go only to two-way chats. A push service is not trusted with their content,
    # and cannot send a choice back.
    more: Sequence[Span] = ()
    files: Sequence[Draft] = ()
    choices: Mapping[str, str] = field(default_factory=dict)

    def parts(self, key: str, channel: Channel, *, encrypted: bool = False) -> list[Part]:
        """Files come first, so that the buttons are under all that they decide on."""
        spans = layout.styled(self.text)
        parts: list[Part] = []
        buttons: tuple[Button, ...] = ()
        if isinstance(channel, TwoWay):
            spans = [*(_with_mark(span, channel.mark) for span in spans), *self.more]
            parts += [Part(key, file=file) for file in self.files]
            if channel.has_buttons:
                buttons = tuple(Button(label, f"{key}:{label}") for label in self.choices)
            else:
                spans += layout.styled(self._choices_as_text(encrypted))
        parts += [Part(key, each) for each in layout.split(spans, channel.longest - len(AGAIN))]
        return [
            replace(part, key=f"{key}-{number}", buttons=buttons if number == len(parts) else ())
            for number, part in enumerate(parts, 1)
        ]

    def _choices_as_text(self, encrypted: bool) -> str:
        # Most apps do not encrypt a reaction, so it cannot show which device it came from.
        how = "reply to this" if encrypted else "react"
        return "".join(
            f"\n{label}: {how} with {EMOJI[label]}"
            if label in EMOJI
            else f"\n{label}: send `!{command[1:]}`"
            for label, command in self.choices.items()
            if label in EMOJI or f"`{command}`" not in self.text
        )


def _with_mark(span: Span, mark: str) -> Span:
    """Write a command as this app takes it. A path such as /tmp stays as it is."""
    word = span.text.partition(" ")[0]
    is_command = span.style == "code" and word[:1] == "/" and word[1:] in COMMANDS
    return replace(span, text=mark + span.text[1:]) if is_command else span


def write(tx: Tx, delivery: Delivery) -> Letter | None:
    """Build the letter, or return None if it asks for an approval that is no longer needed."""
    if not (message := message_of(tx, delivery)):
        return Letter(delivery.text)
    if "Approve" in message.choices:
        proposal = still_offered(tx, message)
        return _for_review(tx, message, proposal) if proposal else None
    written = drafts.with_content(tx, message.job) if message.job else []
    files = [
        Draft(draft.name.rpartition("/")[2], draft.content)
        for draft in written
        if 0 < len(draft.content) <= _LARGEST
    ][:_MOST_FILES]
    rest = []
    if left := len(written) - len(files):
        rest = [Span(f"\n\nNot attached: {count(left, 'draft')}, in drafts/{message.job}/.")]
    return Letter(message.text, rest, files, message.choices)


def messages_in(tx: Tx, delivery: Delivery) -> list[Message]:
    return list(filter(None, (messages.get(tx, number) for number in delivery.messages)))


def message_of(tx: Tx, delivery: Delivery) -> Message | None:
    carried = messages_in(tx, delivery)
    if len(carried) > 1:
        return gathering.as_one(carried)
    message = next(iter(carried), None)
    if message and (message.kind == "escalation" or messages.nudged_by(tx, message.id)):
        return replace(message, choices={"Acknowledge": f"/ack {message.id}"})
    return message


def still_offered(tx: Tx, message: Message) -> Proposal | None:
    """Return the proposal that this message was written for, if it still awaits approval."""
    if not (proposal := proposals.of(tx, message.job or "")):
        return None
    waits = jobs.get(tx, proposal.job).state is JobState.WAITING_FOR_APPROVAL
    return proposal if waits and message.choices["Approve"].endswith(proposal.checksum) else None


def _for_review(tx: Tx, message: Message, proposal: Proposal) -> Letter:
    shown = spelt_out(in_full(proposal.changes))
    pictures = filter(None, (change.picture for change in proposal.changes))
    files = [Draft(f"{proposal.job}.png", base64.b64decode(picture)) for picture in pictures]
    files += [file for change in proposal.changes for file in change.files]
    more = [Span("\n\n"), Span(shown, "block")]
    if len(shown) > _SHOWN:
        files.append(Draft(f"{proposal.job}.txt", shown.encode()))
        more = [Span(f"\n\nThe whole change is in {proposal.job}.txt, above.")]
    for check in proposal.checks:
        verdict = "\nCheck passed: " if check.passed else "\nCheck FAILED: "
        more += [Span(verdict), Span(one_line(check.command), "code")]
    denials = (call.data["denied"] for call in records.of_kind(tx, proposal.job, "call"))
    for denial in list(dict.fromkeys(filter(None, denials)))[:5]:
        more += [Span("\nIt was denied: "), Span(one_line(denial), "code")]
    more += [Span("\nChecksum: "), Span(proposal.checksum[:16], "code")]
    text = message.text.replace(f"`wakeful review {proposal.job}`", f"`/review {proposal.job}`")
    return Letter(text, more, files, message.choices)


def shows(letter: str) -> bool:
    """Whether a screen shows it as it is. Others could make one change look like another."""
    return letter.isprintable() or letter in "\t\n"


def spelt_out(text: str) -> str:
    """Return the text with an escape sequence in place of each character that does not show."""
    return "".join(letter if shows(letter) else ascii(letter)[1:-1] for letter in text)
