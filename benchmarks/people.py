"""Simulated people, who know each item's true class, and use only the public interface."""

import random
from collections import Counter
from functools import partial


class Clerk:
    """Answers all that waits. They take a marked class unread, or slip, with these chances."""

    def __init__(self, workspace, seed: int, trusts: float = 0, slips: float = 0) -> None:
        self.workspace, self.truth, self.answers = workspace, {}, Counter()
        self._rng, self._trusts, self._slips = random.Random(seed), trusts, slips

    def work(self, items, labels) -> None:
        self.truth |= {item.id: label for item, label in zip(items, labels, strict=True)}
        while asked := self.workspace.pending(len(items)):
            classes = sorted(set(self.truth.values()))
            self.give({item.id: self._answer(item, classes) for item in asked})

    def give(self, labels) -> None:
        self.workspace.answer(labels)
        self.answers.update(list(labels))

    def _answer(self, item, classes):
        if item.suggested is not None and self._rng.random() < self._trusts:
            return item.suggested
        return (
            self._rng.choice(classes) if self._rng.random() < self._slips else self.truth[item.id]
        )


class Helpdesk(Clerk):
    """Posts where tickets ended up: all of them, or only those that were moved or had no label."""

    def __init__(self, workspace, seed: int, posts_all: bool) -> None:
        super().__init__(workspace, seed)
        self._posts_all = posts_all

    def work(self, items, labels) -> None:
        self.truth |= (truth := {item.id: label for item, label in zip(items, labels, strict=True)})
        self.give({i.id: truth[i.id] for i in items if self._posts_all or i.label != truth[i.id]})


PEOPLE = {
    "careful": Clerk,
    "trusting": partial(Clerk, trusts=1),
    "half-trusting": partial(Clerk, trusts=0.5),
    "slipping": partial(Clerk, slips=0.05),
    "moves": partial(Helpdesk, posts_all=False),
    "outcomes": partial(Helpdesk, posts_all=True),
    # A careful clerk, to whom `replay` sends 500 copies of one ticket.
    "burst": Clerk,
}
