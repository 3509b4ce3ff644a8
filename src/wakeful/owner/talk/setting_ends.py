"""Changes back a setting that the owner wanted only for a while, such as a trip's time zone."""

from datetime import datetime

from wakeful.config import adjustable
from wakeful.core.errors import BadInput
from wakeful.core.text import digest
from wakeful.core.times import earliest
from wakeful.store.db.ledger import Ledger
from wakeful.store.db.tx import Tx
from wakeful.store.tables import messages, state
from wakeful.store.tables.state import SettingEnd


def put(tx: Tx, key: str, end: SettingEnd | None) -> None:
    others = tuple(each for each in state.SETTING_ENDS.get(tx) if each.key != key)
    state.SETTING_ENDS.put(tx, (*others, end) if end else others)


class SettingEnds:
    """The watch's duty. A value that the owner has since edited by hand is left alone."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def step(self, now: datetime) -> datetime | None:
        ends = await self._ledger.read(state.SETTING_ENDS.get)
        for end in ends:
            if end.at <= now:
                await self._ledger.write(_finish, end, self._change_back(end))
        return earliest(*(end.at for end in ends if end.at > now))

    def _change_back(self, end: SettingEnd) -> str:
        """Return what to tell the owner. After a crash, the file may have the old value already."""
        home = self._ledger.home
        try:
            value = adjustable.written(home, end.key)
            if digest(value) != end.meanwhile and value != end.afterwards:
                return ""
            adjustable.restore(home, end.key, end.afterwards)
        except BadInput as error:
            return f"I could not change this back, so please do it yourself. {end.in_words} {error}"
        return f"I have changed this back, as you asked. {end.in_words}"


def _finish(tx: Tx, end: SettingEnd, news: str) -> None:
    if state.setting_end(tx, end.key) == end:
        put(tx, end.key, None)
        if news:
            messages.send(tx, "notice", news)
