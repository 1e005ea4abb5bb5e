"""Stage 3: each view's scorer, and the one score that they make together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from noneof.config.settings import Config, View
from noneof.errors import NoneofError
from noneof.features import Features
from noneof.judging.head import LinearHead
from noneof.scorers import registry
from noneof.scorers.base import Head, Scorer
from noneof.support.arrays import Array, prefixed, under, unit_length


def scorer_of(view: View) -> Scorer:
    return registry.create(**view.scorer.model_dump())


def needs_head(scorer: Scorer) -> bool:
    return scorer.reads in ("logits", "head_input") or bool(scorer.takes)


@dataclass
class ViewScorer:
    """One view's scorer. Where it needs logits and the encoder has none, a linear head gives them."""

    scorer: Scorer
    head: LinearHead | None = None

    def fit(self, arrays: dict[str, Array], classes: Array, model_head: Head | None) -> None:
        present, classes = np.unique(classes, return_inverse=True)
        if needs_head(self.scorer) and model_head is None:
            # A fold of very small data can be left with one class; logits still need two.
            count = max(len(present), self.scorer.min_classes)
            if count > 1:
                self.head = LinearHead.fit(arrays["vectors"], classes, count)
                model_head = self.head.weight, self.head.bias
        rows, extras = self._inputs(arrays)
        if "head" in self.scorer.takes:
            extras["head"] = model_head
        self.scorer.fit(rows, classes, **extras)

    def score(self, arrays: dict[str, Array]) -> Array:
        rows, extras = self._inputs(arrays)
        scores = np.asarray(self.scorer.score_samples(rows, **extras), dtype=np.float64)
        if scores.shape != (len(rows),) or not np.isfinite(scores).all():
            name = type(self.scorer).__name__
            raise NoneofError(f"{name}.score_samples must return one finite number for each row.")
        return scores

    def _inputs(self, arrays: dict[str, Array]) -> tuple[Array, dict[str, Any]]:
        if needs_head(self.scorer) and "logits" not in arrays:
            arrays = arrays | {"head_input": unit_length(arrays["vectors"])}
            if self.head:
                arrays["logits"] = self.head.logits(arrays["vectors"])
        extras = {"logits": arrays.get("logits")} if "logits" in self.scorer.takes else {}
        return arrays[self.scorer.reads], extras


class Fusion:
    """The weighted mean, or the largest, of the views' standardised scores. A lone view stays raw."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.views = [ViewScorer(scorer_of(view)) for view in config.views]
        self.centres, self.spreads = np.zeros(len(self.views)), np.ones(len(self.views))
        given = np.array([view.weight for view in config.views])
        self.weights = given / given.sum()

    def fit(
        self,
        features: Features,
        classes: Array,
        training: Array,
        validation: Sequence[Array],
        model_heads: Mapping[int, Head],
    ) -> Self:
        """Fit on the inputs `training`, and standardise by the parts of them in `validation`."""
        validation = [part for part in validation if 0 < len(part) < len(training)]
        if len(self.views) > 1 and validation:
            scores = self.unseen_scores(features, classes, training, validation, model_heads)
            self.centres, spreads = scores.mean(axis=0), scores.std(axis=0)
            self.spreads = np.where(spreads > 0, spreads, 1.0)
        rows = features.take(training)
        row_classes = np.repeat(classes[training], rows.counts)
        for number, view in enumerate(self.views):
            view.fit(under(str(number), rows.arrays), row_classes, model_heads.get(number))
        return self

    def unseen_scores(
        self,
        features: Features,
        classes: Array,
        training: Array,
        validation: Sequence[Array],
        model_heads: Mapping[int, Head],
    ) -> Array:
        """(rows, views): each part's raw scores, under scorers fitted on the other inputs."""
        scores = []
        for part in validation:
            rest = np.setdiff1d(training, part)
            fusion = Fusion(self._config).fit(features, classes, rest, [], model_heads)
            scores.append(fusion.view_scores(features.take(part)))
        return np.vstack(scores)

    def view_scores(self, features: Features) -> Array:
        """(rows, views), standardised."""
        scores = [view.score(under(str(n), features.arrays)) for n, view in enumerate(self.views)]
        return np.asarray((np.column_stack(scores) - self.centres) / self.spreads)

    def row_scores(self, features: Features) -> Array:
        scores = self.view_scores(features)
        if self._config.fusion == "max":
            return np.asarray((scores * self.weights / self.weights.max()).max(axis=1))
        return np.asarray(scores @ self.weights)

    def scores(self, features: Features) -> Array:
        """One score for each readable input."""
        return features.mean_by_input(self.row_scores(features))

    def state(self) -> dict[str, Array]:
        arrays = {"centres": self.centres, "spreads": self.spreads, "weights": self.weights}
        for number, view in enumerate(self.views):
            arrays |= prefixed(f"{number}.scorer", registry.learned(view.scorer))
            arrays |= prefixed(f"{number}.head", vars(view.head) if view.head else {})
        return arrays

    def restore(self, arrays: dict[str, Array]) -> Self:
        self.centres, self.spreads = arrays["centres"], arrays["spreads"]
        self.weights = arrays["weights"]
        for number, view in enumerate(self.views):
            registry.restore(view.scorer, under(f"{number}.scorer", arrays))
            head = under(f"{number}.head", arrays)
            view.head = LinearHead(**head) if head else None
        return self
