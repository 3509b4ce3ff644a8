"""An index of texts by their words: FTS5 in SQLite, and GIN in PostgreSQL."""

from collections.abc import Sequence
from dataclasses import dataclass

from wakeful.core.search_words import Wanted, words_in
from wakeful.store.db.tx import Tx


@dataclass(frozen=True)
class WordIndex:
    table: str

    def key(self, tx: Tx) -> str:
        """The column that holds each text's number."""
        return f"{self.table}.{'id' if tx.is_postgres else 'rowid'}"

    def add(self, tx: Tx, key: int, text: str) -> None:
        words = " ".join(words_in(text))
        if tx.is_postgres:
            vector = "array_to_tsvector(string_to_array(?, ' '))"
            tx.run(f"INSERT INTO {self.table} VALUES (?, {vector})", key, words)
        else:
            tx.run(f"INSERT INTO {self.table} (rowid, words) VALUES (?, ?)", key, words)

    def remove(self, tx: Tx, key: int) -> None:
        tx.run(f"DELETE FROM {self.table} WHERE {self.key(tx)} = ?", key)

    def clear(self, tx: Tx) -> None:
        """Leave no trace of any text. After `remove`, FTS5 keeps its words for a while."""
        clear = f"INSERT INTO {self.table} ({self.table}) VALUES ('delete-all')"
        tx.run(f"DELETE FROM {self.table}" if tx.is_postgres else clear)

    def matching(self, tx: Tx, wanted: Sequence[Wanted]) -> tuple[str, str]:
        """The condition that a text has all the words, and the value for its slot."""
        if tx.is_postgres:
            ways = (
                " | ".join(f"'{start}':*" for start in each.starts) or f"'{each.word}'"
                for each in wanted
            )
            return "words @@ CAST(CAST(? AS text) AS tsquery)", f"({') & ('.join(ways)})"
        ways = (
            " OR ".join(f'"{start}"*' for start in each.starts) or f'"{each.word}"'
            for each in wanted
        )
        return f"{self.table} MATCH ?", f"({') AND ('.join(ways)})"
