"""A system's labels as a workspace sees them: which are classes, and which were renamed or deleted."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from noneof.connectors.contract import Renaming
from noneof.connectors.trackers.system import SystemLabel, Thing
from noneof.inputs.example import Label
from noneof.inputs.fields import as_value, members_of
from noneof.inputs.labels import label_key
from noneof.support.settings import Settings


class TrackerSettings(Settings):
    """The table [tracker] of workspace.toml."""

    review_label: str = "needs review"
    #: Each of these patterns, such as area/*, makes one field of the labels that fit it.
    label_sets: tuple[str, ...] = ()
    #: Labels that are neither learned nor put, and accounts whose edits are no answers.
    leave_alone: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fields:
    """What a tracker needs to know of the workspace."""

    #: For each field, whether it is one of tags.
    is_tags: Mapping[str, bool]
    #: What a class of a field is called now, given any name that it has had. None if there is no such class.
    present_name: Callable[[str, Label], Label | None]


class Catalogue:
    def __init__(
        self,
        labels: Iterable[SystemLabel],
        settings: TrackerSettings,
        fields: Fields,
        noted: Mapping[str, list[str]],
        review: str | None = None,
    ) -> None:
        """`noted` is what `to_note` gave at the last visit, and `review` the id that the mark had."""
        self.all, self._noted = {each.id: each for each in labels}, noted
        self.fields, self.present_name = fields.is_tags, fields.present_name
        wanted = settings.review_label.casefold()
        # A document type may have the name of a tag, and the tags come last.
        self.review = self.all.get(review or "") or next(
            (e for e in reversed(self.all.values()) if e.title.casefold() == wanted), None
        )
        patterns = [each.casefold().replace("[", "[[]") for each in settings.leave_alone]
        own = [
            each
            for each in self.all.values()
            if each.field in fields.is_tags and each != self.review
        ]
        self._reserved = [
            each
            for each in own
            if each.is_reserved or any(fnmatchcase(each.title.casefold(), p) for p in patterns)
        ]
        self.renamings = self._renamings()
        # Until its class has followed, a label goes by the name that it had.
        former = {id: noted[id][1] for id, each in self.renamings.items() if each.new is not None}
        #: Those that are classes.
        self.managed = {
            e.id: replace(e, name=former.get(e.id, e.name)) for e in own if e not in self._reserved
        }

    def to_note(self) -> dict[str, list[str]]:
        names = {id: [each.field, each.name] for id, each in self.managed.items()}
        return names | {id: self._noted[id] for id in self.renamings}

    def of_field(self, ids: Iterable[str], field: str) -> set[str]:
        """Reserved labels count too, since they fill a field."""
        own = (self.all[id] for id in ids if id in self.all)
        return {each.id for each in own if each.field == field and each != self.review}

    def names(self, ids: Collection[str], field: str) -> tuple[Label, ...]:
        own = (self.managed[id] for id in sorted(self.of_field(ids, field)) if id in self.managed)
        return tuple(each.name for each in own)

    def labels_for(self, field: str, value: Label | list[Label] | None) -> list[SystemLabel | None]:
        """The label of a class, or of each tag."""
        return [self.label_for(field, name) for name in members_of(as_value(value))]

    def label_for(self, field: str, name: Label) -> SystemLabel | None:
        """A class that noneof has renamed keeps its label."""
        own = [each for each in (*self.managed.values(), *self._reserved) if each.field == field]
        same = (each for each in own if label_key(each.name) == label_key(name))
        former = (each for each in own if self.present_name(field, each.name) == name)
        return next(same, None) or next(former, None)

    def lineage(self, id: str) -> set[str]:
        """A label, and those that come along with it."""
        parent = self.all[id].parent if id in self.all else None
        return {id} | (self.lineage(parent) if parent else set())

    def is_unsorted(self, thing: Thing) -> bool:
        """Whether nobody has labelled it yet, or it is marked as not looked at."""
        own = [self.all[id] for id in thing.labels if id in self.all]
        return any(e.is_inbox or e == self.review for e in own) or not any(
            e.id in self.managed for e in own
        )

    def _renamings(self) -> dict[str, Renaming]:
        """Where all of a field's labels have gone at once, a right was lost and nothing was deleted."""
        found, present = {}, self.present_name
        left = Counter(each.field for each in self.all.values() if each != self.review)
        taken = {
            (e.field, present(e.field, e.name)) for e in self.all.values() if e.field in self.fields
        }
        for id, (field, name) in self._noted.items():
            now = self.all.get(id)
            if (own := present(field, name)) is None or (field, own) in taken:
                continue
            if now and now.field == field:
                found[id] = Renaming(own, now.name, field)
            elif left[field]:
                found[id] = Renaming(own, None, field)
        return found
