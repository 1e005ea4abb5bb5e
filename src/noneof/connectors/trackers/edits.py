"""Works out what others have done to a thing since noneof last looked, and which of that is an answer."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from noneof.connectors.contract import Report
from noneof.connectors.trackers.catalogue import Catalogue
from noneof.connectors.trackers.known import Known
from noneof.connectors.trackers.system import Edit, Thing
from noneof.inputs.example import Value
from noneof.inputs.labels import NONE_OF_THESE


@dataclass(frozen=True)
class Accounts:
    #: noneof's own, which a person may use too, and those that the user has named as programs.
    own: str | None
    programs: Collection[str]

    def is_person(self, edit: Edit | None) -> bool:
        return edit is not None and not edit.is_program and edit.by not in self.programs

    def answers(self, edit: Edit | None, is_tags: bool) -> bool:
        """The tags that an issue came with may be a template's, and are seldom all."""
        kinds = ("labels",) if is_tags else ("labels", "initial")
        return edit is not None and edit.kind in kinds and self.is_person(edit)


class Comparison:
    """A thing as it is now, beside what was known of it."""

    def __init__(
        self,
        before: Known,
        thing: Thing,
        edits: Sequence[Edit],
        catalogue: Catalogue,
        accounts: Accounts,
    ) -> None:
        self._before, self._thing, self._catalogue, self._accounts = (
            before,
            thing,
            catalogue,
            accounts,
        )
        self._edits = [each for each in edits if each.number > before.edit]
        # A label that was deleted has left every thing, and that is nobody's answer.
        differing = ((thing.labels ^ before.labels) - before.writing) & catalogue.all.keys()
        #: For each label that others have put or taken off, the edit that did it, if the history has one.
        self._causes = {id: self._cause_of(id) for id in differing} | dict(self._undone_writes())
        self._closing = next((each for each in reversed(self._edits) if each.kind == "close"), None)
        self._has_closed = thing.is_closed and not before.is_closed
        self._answers = {name: edit for name in catalogue.fields if (edit := self._answer_in(name))}
        self.known = self._known()

    @property
    def is_ahead(self) -> bool:
        """Whether the history has yet to show some change."""
        return None in self._causes.values() or (self._has_closed and not self._closing)

    def reports(self, item: str) -> Iterator[Report]:
        for name, edit in self._answers.items():
            touched = (
                self._catalogue.names(self._causes, name) if self._catalogue.fields[name] else None
            )
            yield Report([item], self._chosen(name, edit), edit.by, name, touched=touched)
        review = self._catalogue.review
        for name in self._asked_again():
            yield Report([item], None, None, name)
        # Whoever takes off the mark for review has accepted the thing as it is.
        if review and review.id in self.known.refused and (cause := self._causes.get(review.id)):
            open_ones = (
                self._catalogue.fields.keys() - self._before.wanted.keys() - self._answers.keys()
            )
            for name in open_ones if self._accounts.is_person(cause) else ():
                value = self._value(name, self._thing.labels) or NONE_OF_THESE
                yield Report([item], value, cause.by, name)
        for name in self._catalogue.fields if self._has_closed else ():
            yield Report([item], self._outcome(name), None, name, is_final=True)

    def _asked_again(self) -> set[str]:
        """A person's mark for review asks about all fields, and reopening an issue about the undecided."""
        before, fields, review = self._before, self._catalogue.fields.keys(), self._catalogue.review
        is_marked = review and review.id in self._thing.labels
        if (
            review
            and is_marked
            and before.labels
            and self._accounts.is_person(self._causes.get(review.id))
        ):
            return fields - self._answers.keys()
        is_reopened = before.is_closed and not self._thing.is_closed
        undecided = {name for name in fields if before.wanted.get(name) is None}
        return undecided - before.theirs - self._answers.keys() if is_reopened else set()

    def _known(self) -> Known:
        before, now = self._before, self._thing.labels
        put = {id: edit for id, edit in self._causes.items() if id in now}
        guessed = {id for id, edit in put.items() if edit and edit.kind == "guess"}
        foreign = {id for id, edit in put.items() if not self._accounts.is_person(edit)} - guessed
        return replace(
            before,
            labels=now,
            edit=max((each.number for each in self._edits), default=before.edit),
            is_closed=self._thing.is_closed,
            ours=(before.ours | (before.writing - before.labels)) & now,
            guessed=(before.guessed | guessed) & now,
            foreign=(before.foreign | foreign) & now,
            refused=(before.refused | frozenset(self._causes)) - now,
            theirs=before.theirs.union(self._answers),
            answered=before.answered.difference(self._answers),
            writing=frozenset(),
            is_unchecked=False,
            waits=0,
        )

    def _cause_of(self, id: str) -> Edit | None:
        """The latest edit that names the label, or else that is in its field. Others' go before noneof's."""
        named = [e for e in self._edits if e.label == id and e.is_put == (id in self._thing.labels)]
        field, is_single = (own := self._catalogue.all[id]).field, own.is_exclusive
        vague = [e for e in self._edits if e.field == field and (is_single or not e.label)]
        likely = named or [each for each in vague if each.by != self._accounts.own] or vague
        return likely[-1] if likely else None

    def _undone_writes(self) -> Iterator[tuple[str, Edit]]:
        """A run was killed while it put these labels. They did arrive, and someone has taken them off."""
        before, own = self._before, self._accounts.own
        first = min((each.number for each in self._edits if each.by == own), default=None)
        for id in (
            before.writing - before.labels - self._thing.labels
        ) & self._catalogue.all.keys():
            if first and (edit := self._cause_of(id)) and edit.by != own and edit.number > first:
                yield id, edit

    def _answer_in(self, name: str) -> Edit | None:
        """The edit by which a person has set this field, if one has."""
        catalogue = self._catalogue
        ids = catalogue.of_field(self._causes, name)
        if catalogue.fields[name]:
            edits = [self._causes[id] for id in ids if id in catalogue.managed]
        else:  # noneof may have written over a class that was set a moment before.
            others = (each for each in self._edits if each.by != self._accounts.own)
            own = [
                e for e in others if e.field == name or catalogue.of_field([e.label or ""], name)
            ]
            edits = [*(self._causes[id] for id in ids), *own]
        answers = [
            each for each in edits if each and self._accounts.answers(each, catalogue.fields[name])
        ]
        return max(answers, key=lambda each: (each.number, each.is_put), default=None)

    def _chosen(self, name: str, edit: Edit) -> Value | None:
        """What a person has made of a field. None if they have only taken its class off."""
        if self._catalogue.fields[name]:
            return self._value(name, self._thing.labels - self._only_a_programs(name))
        theirs = self._thing.labels - self.known.ours - self.known.foreign
        ids = (
            {edit.label}
            if edit.is_put and edit.label and edit.label in self._catalogue.all
            else self._catalogue.of_field(theirs, name)
        )
        return (self._value(name, ids) or NONE_OF_THESE) if ids else None

    def _outcome(self, name: str) -> Value | None:
        """None where nobody has labelled it, or where a program has closed it."""
        value = self._value(name, self._thing.labels - self._only_a_programs(name))
        is_said = value or name in self.known.theirs or self._before.wanted.get(name) == []
        return value if is_said and self._accounts.is_person(self._closing) else None

    def _only_a_programs(self, name: str) -> set[str]:
        """The labels that another program has put, unless a classifier would have too."""
        catalogue = self._catalogue
        wanted = {
            each.id for each in catalogue.labels_for(name, self._before.wanted.get(name)) if each
        }
        return {
            id
            for id in catalogue.of_field(self.known.foreign, name) - wanted
            if not catalogue.all[id].is_guessed
        }

    def _value(self, name: str, ids: Collection[str]) -> Value | None:
        names = self._catalogue.names(ids, name)
        return names if self._catalogue.fields[name] else names[0] if len(names) == 1 else None
