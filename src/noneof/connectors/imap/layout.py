"""Which folder on the server stands for which class's folder."""

from noneof.connectors.places import NO_CLASSES, Places, folder_name
from noneof.inputs.mail.imap import Folders
from noneof.inputs.mail.own_folders import has_own_name


class Layout:
    """A place is a folder's name as `Places` has it. The server may spell that in its own way."""

    def __init__(self, folders: Folders, places: Places) -> None:
        self.folders, self._places = folders, places
        self._special = {folders.others[name].casefold() for name in folders.special}
        own = (name for name in folders.others if name not in folders.special)
        self._by_key = {self._key(folders.others[name]): name for name in own}
        known = (*places.classes, *places.successors.values(), *NO_CLASSES)
        self._known = {self._key(place): place for place in known}

    def ordinary(self) -> list[str]:
        """All but the inbox, and those that the mail program has for itself."""
        return list(self._by_key.values())

    def folder(self, place: str) -> str | None:
        return self._by_key.get(self._key(place))

    def new_folder(self, place: str) -> str:
        return self.folders.parent + self.folders.delimiter.join(self._parts(place))

    def place(self, folder: str) -> str:
        path = self.folders.others[folder]
        return self._known.get(self._key(path)) or folder_name(path, nested=True)

    def is_a_class(self, folder: str) -> bool:
        """Or one of noneof's own."""
        return self._key(self._places.top(self.place(folder))) in self._known

    def _parts(self, place: str) -> list[str]:
        """A class's name may hold what the server puts between folders, or be that of Trash."""
        first, *rest = (part.replace(self.folders.delimiter, "_") for part in place.split("/"))
        is_inbox = (self.folders.parent + first).casefold() == self.folders.inbox.casefold()
        is_taken = is_inbox or has_own_name(first) or first.casefold() in self._special
        return [f"{first}_" if is_taken else first, *rest]

    def _key(self, place: str) -> str:
        names = (name if name in NO_CLASSES else folder_name(name) for name in place.split("/"))
        return "/".join(self._parts("/".join(names))).casefold()
