"""The full-text index over all that was read of the items."""

import re
import unicodedata
from collections.abc import Collection

from noneof.inputs.decoding import UNSPACED
from noneof.support.batches import batched
from noneof.workspace.ledger.database import AMONG, Database

#: SQL for whether an item fits a `query_for`. It also takes the range of numbers to look in.
MATCHES = "number IN (SELECT rowid FROM search WHERE search MATCH ? AND rowid >= ? AND rowid < ?)"
_ALL_OF_AN_ITEM = f"""
SELECT number, id, text, words, covering, (SELECT group_concat(value, ' ') FROM json_each(context)),
    (SELECT name FROM links INDEXED BY links_by_item WHERE store = 'filed' AND item = id AND erased < 2)
FROM items WHERE number {AMONG}"""
# In scripts without spaces each character is indexed as a word, and a word is sought as their phrase.
_CHARACTER = re.compile(f"[{UNSPACED}]")
_MOST_LETTERS = 1_000_000
_MOST_TERMS = 30
_AT_ONCE = 2000


class SearchIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    def refresh(self, items: Collection[int]) -> None:
        """Indexes these items as they are now."""
        for numbers in batched(items, _AT_ONCE):
            rows = [
                {
                    "rowid": number,
                    "words": _spaced("\n".join(e[:_MOST_LETTERS] for e in texts if e)),
                }
                for number, *texts in self._database.run(_ALL_OF_AN_ITEM, numbers)
            ]
            self._database.put("search", rows, "REPLACE")

    def erase(self, items: Collection[int]) -> None:
        """After their texts were erased. The index keeps deleted words until it is rewritten."""
        if items:
            self.refresh(items)
            self._database.run("INSERT INTO search (search) VALUES ('optimize')")


def query_for(search: str) -> str:
    """Finds the items that have all these words, or words that start so. No character has a meaning."""
    terms = (
        _spaced(term).replace('"', " ").replace("\0", " ") for term in search.split()[:_MOST_TERMS]
    )
    return " ".join(f'"{term}"*' for term in terms if any(map(str.isalnum, term))) or '""'


def _spaced(text: str) -> str:
    text = (
        text
        if text.isascii()
        else _CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFKC", text).casefold())
    )
    return text.encode(errors="replace").decode()
