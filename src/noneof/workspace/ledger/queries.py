"""What the cap, the choice of questions and the page need to know of many items at once."""

from collections.abc import Collection

from noneof.workspace.ledger.classes import FIRST_FIELD, Labelling, names_any
from noneof.workspace.ledger.database import AMONG, Database, Record

_WITH_ITEM = "FROM standings JOIN items ON number = item AND +field = 1"
_LATEST_ANSWERED = "SELECT item FROM decisions WHERE kind != 'verdict' ORDER BY number DESC LIMIT ?"


class Queries:
    def __init__(self, database: Database) -> None:
        self._run, self._column = database.run, database.column

    def measured(self, field: int, most: int) -> list[Record]:
        """The verdicts that were asked about and have an answer, the latest first."""
        return self._run(
            "SELECT risk, closest, answer, wrong, outcome, draw, evidence, person, differed "
            "FROM standings INDEXED BY standings_measured WHERE field = ? AND wrong NOTNULL AND "
            "risk NOTNULL AND (evidence != 'volunteered' OR outcome = 'audit') "
            "ORDER BY judged DESC LIMIT ?",
            field,
            most,
        )

    def traffic(self, field: int, most: int) -> list[Record]:
        """The class and the risk of the latest items, without copies."""
        query = (
            "SELECT closest, risk FROM standings WHERE field = ? AND copy_of ISNULL AND rule ISNULL"
        )
        return self._run(f"{query} ORDER BY item DESC LIMIT ?", field, most)

    def filed(self, field: int, most: int) -> list[Record]:
        """Of the items that the cap has filed last: whether each is an audit, and whether it proved wrong."""
        return self._run(
            "SELECT outcome = 'audit', wrong FROM standings INDEXED BY standings_filed "
            "WHERE field = ? AND audit_chance NOTNULL ORDER BY judged DESC LIMIT ?",
            field,
            most,
        )

    def audits(self, most: int) -> list[int]:
        query = (
            "SELECT DISTINCT item FROM standings WHERE asks AND outcome = 'audit' AND NOT disputed"
        )
        return self._column(f"{query} ORDER BY item LIMIT ?", most)

    def reopened(self) -> list[int]:
        return self._column("SELECT item FROM standings WHERE asks AND reopened")

    def disputed(self) -> list[Record]:
        """Those that wait for a second look, the longest first."""
        return self._run("SELECT * FROM standings WHERE disputed ORDER BY answered")

    def latest_answers(self, most: int) -> list[Record]:
        """The number of each, and who gave it."""
        query = "SELECT number, name FROM decisions WHERE kind != 'verdict' AND author = 'person'"
        return self._run(f"{query} ORDER BY number DESC LIMIT ?", most)

    def drawn(self, most: int) -> list[int]:
        query = "SELECT DISTINCT item FROM standings WHERE asks AND draw NOTNULL AND NOT disputed"
        return self._column(f"{query} ORDER BY draw LIMIT ?", most)

    def pending(self, most: int) -> list[int]:
        query = "SELECT DISTINCT item FROM standings WHERE asks AND NOT disputed"
        return self._column(f"{query} ORDER BY outcome, item LIMIT ?", most)

    def doubts(self, most: int) -> list[Record]:
        """Of the oldest items that wait: the number, the doubt, and whether it is no random question."""
        return self._run(
            "SELECT item, doubt, max(draw) ISNULL FROM standings JOIN items ON number = item WHERE asks AND "
            "outcome = 'review' AND NOT disputed AND doubt NOTNULL GROUP BY item ORDER BY item LIMIT ?",
            most,
        )

    def copies(self, items: Collection[int], field: int) -> list[Record]:
        """These items, and all that have the content of one of them, the oldest first."""
        return self._run(
            "SELECT number, content, context, rule, asks, answer, answered, by_copy, forgotten, outcome "
            "FROM items LEFT JOIN standings ON item = number AND field = ? WHERE content IN "
            f"(SELECT content FROM items WHERE number {AMONG}) ORDER BY number",
            field,
            list(items),
        )

    def threads(self, items: Collection[int]) -> dict[int, dict[int, Labelling]]:
        """For those of these items that are follow-ups, the labels of their threads, by field.

        That is the latest answer to another item of the thread, or else where the latest was filed.
        """
        rows = self._run(
            "SELECT own.number, field, label FROM items own LEFT JOIN standings ON label NOTNULL AND "
            "item != own.number AND item IN (SELECT own.thread UNION SELECT number FROM items WHERE "
            f"thread = own.thread) WHERE own.number {AMONG} AND own.thread NOTNULL ORDER BY answered, item",
            list(items),
        )
        found: dict[int, dict[int, Labelling]] = {}
        for number, field, label in rows:
            found.setdefault(number, {}).update({field: label} if isinstance(label, int) else {})
        return found

    def positions(self, items: list[int]) -> dict[int, bytes]:
        query = f"SELECT number, position FROM items WHERE number {AMONG} AND position NOTNULL"
        return dict(map(tuple, self._run(query, items)))

    def answered(self, most: int, field: int = FIRST_FIELD) -> list[Record]:
        """The items that people have dealt with last, the newest first, with their version's `learned`."""
        return self._run(
            "SELECT id, text, position, answer, closest, "
            "(SELECT learned FROM versions WHERE number = version) AS learned "
            "FROM standings JOIN items ON number = item WHERE +field = ? AND item IN "
            f"({_LATEST_ANSWERED}) AND answer NOTNULL ORDER BY item DESC",
            field,
            most,
        )

    def people(self, most: int, since: float) -> list[Record]:
        """Each person's figures in so many of the latest answers. `answers` and `this_week` count items."""
        return self._run(
            """WITH latest AS (
                SELECT * FROM decisions WHERE kind != 'verdict' AND author != 'copy'
                ORDER BY number DESC LIMIT ?
            )
            SELECT name, count(DISTINCT item) AS answers,
                count(DISTINCT iif(time >= ?, item, NULL)) AS this_week,
                total(d.evidence = 'blind') AS blind,
                total(d.evidence = 'blind' AND d.label = closest) AS blind_agreed,
                total(d.evidence = 'marked') AS marked,
                total(d.evidence = 'marked' AND d.label = closest) AS marked_agreed,
                sum(answer NOTNULL AND answer != d.label AND person IS NOT name) AS overruled
            FROM latest d JOIN standings USING (item, field)
            WHERE kind = 'answer' AND author = 'person'
                AND number NOT IN (SELECT undoes FROM latest WHERE undoes NOTNULL)
            GROUP BY name ORDER BY 2 DESC""",
            most,
            since,
        )

    def stale(self, version: int, retired: Collection[int]) -> list[int]:
        """Those that wait with the verdict of another version, or with a class that is gone."""
        return self._column(
            "SELECT DISTINCT item FROM standings WHERE pending AND outcome = 'review' AND NOT disputed "
            f"AND (version != ? OR {names_any('closest')})",
            version,
            list(retired),
        )

    def unreadable(self, most: int) -> list[int]:
        query = "SELECT item FROM standings WHERE outcome = 'unreadable' AND +field = 1 AND answer ISNULL"
        return self._column(f"{query} AND NOT forgotten ORDER BY item DESC LIMIT ?", most)

    def strange(self, after: int, none: int, most: int) -> list[Record]:
        """The latest items that were flagged and wait, or that a person put in no class."""
        return self._run(
            f"SELECT items.* {_WITH_ITEM} WHERE item > ? AND ((answer = ? AND teaches) OR "
            "(asks AND risk ISNULL AND rule ISNULL AND outcome = 'review')) ORDER BY item DESC LIMIT ?",
            after,
            none,
            most,
        )

    def placed(self, most: int) -> list[Record]:
        """Items that have a position, the answered ones first."""
        query = f"SELECT items.*, answer, draw {_WITH_ITEM} WHERE position NOTNULL"
        return self._run(f"{query} ORDER BY answer ISNULL, item DESC LIMIT ?", most)
