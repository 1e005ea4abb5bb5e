"""Each view's scorer, and the one score that they make together."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from noneof.detector.config.settings import Config
from noneof.detector.model.linear_head import LinearHead
from noneof.detector.model.terms import Term
from noneof.detector.pooling.features import Features, LabelledFeatures, ViewFeatures
from noneof.errors import NoneofError
from noneof.scorers.base import ClassifierHead, Scorer, needs_logits
from noneof.support.arrays import Array, unit_length


@dataclass
class ViewScorer:
    """One view's scorer. Where it needs logits and the encoder has none, a linear head gives them."""

    scorer: Scorer
    linear_head: LinearHead | None = None

    def fit(
        self,
        view: ViewFeatures,
        classes: Array,
        own_head: ClassifierHead | None,
        parts: list[int] | None,
    ) -> Self:
        present, classes = np.unique(classes, return_inverse=True)
        # A fold of very small data can be left with one class; logits still need two.
        class_count = max(len(present), self.scorer.min_classes)
        if needs_logits(self.scorer) and own_head is None and class_count > 1:
            self.linear_head = LinearHead.fit(view.vectors, classes, class_count)
            own_head = self.linear_head.weight, self.linear_head.bias
        rows, keywords = self._arguments(view)
        if "head" in self.scorer.takes:
            keywords["head"] = own_head
        if "parts" in self.scorer.takes:
            keywords["parts"] = parts
        self.scorer.fit(rows, classes, **keywords)
        return self

    def score(self, view: ViewFeatures) -> Array:
        rows, keywords = self._arguments(view)
        scores = np.asarray(self.scorer.score_samples(rows, **keywords), dtype=np.float64)
        if scores.shape != (len(rows),) or not np.isfinite(scores).all():
            name = type(self.scorer).__name__
            raise NoneofError(f"{name}.score_samples must return one finite number for each row.")
        return scores

    def _arguments(self, view: ViewFeatures) -> tuple[Array, dict[str, Any]]:
        if needs_logits(self.scorer) and view.logits is None:
            logits = self.linear_head.logits(view.vectors) if self.linear_head else None
            view = replace(view, logits=logits, head_input=unit_length(view.vectors))
        keywords = {"logits": view.logits} if "logits" in self.scorer.takes else {}
        return getattr(view, self.scorer.reads), keywords


class Fusion:
    """The weighted mean, or the largest, of the views' standardised scores. A lone view stays raw."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.views = [ViewScorer(view.scorer.create()) for view in config.views]
        self.centres, self.spreads = np.zeros(len(self.views)), np.ones(len(self.views))
        self.weights = given_weights(config)
        #: What "other" rows and "traffic" have taught.
        self.terms: dict[str, Term] = {}

    def fitted(self, rows: LabelledFeatures) -> Self:
        """A copy with the same standardisation and weights, whose scorers are fitted on `rows`."""
        other = copy.copy(self)
        other.views = [ViewScorer(view.scorer.create()) for view in self.config.views]
        for number, scorer in enumerate(other.views):
            own_head, parts = rows.classifier_heads.get(number), rows.parts.get(number)
            scorer.fit(rows.features.views[number], rows.row_classes, own_head, parts)
        other.terms = {name: term.refitted(rows) for name, term in self.terms.items()}
        return other

    def with_terms(self, **terms: Term) -> Self:
        """A copy that has these terms and no others."""
        other = copy.copy(self)
        other.terms = terms
        return other

    def without_term(self, name: str) -> Self:
        return self.with_terms(**{key: term for key, term in self.terms.items() if key != name})

    def standardise(self, raw_scores: Array) -> None:
        """By (rows, views) of scores of known inputs that the scorers had not seen."""
        self.centres, spreads = raw_scores.mean(axis=0), raw_scores.std(axis=0)
        self.spreads = np.where(spreads > 0, spreads, 1.0)

    def view_scores(self, features: Features) -> Array:
        """(rows, views), standardised."""
        pairs = zip(self.views, features.views, strict=True)
        scores = np.column_stack([scorer.score(view) for scorer, view in pairs])
        return np.asarray((scores - self.centres) / self.spreads)

    def row_scores(self, features: Features) -> Array:
        """One score for each text or page. The terms see a file as a whole."""
        scores = fuse(self.view_scores(features), self.weights, self.config)
        for term in self.terms.values():
            pages = features.counts[features.readable]
            scores = scores + np.repeat(term.values(features.vectors), pages)
        return scores

    def scores(self, features: Features) -> Array:
        """One score for each readable input."""
        return features.mean_by_input(self.row_scores(features))


def given_weights(config: Config) -> Array:
    weights = np.array([view.weight for view in config.views])
    return np.asarray(weights / weights.sum())


def fuse(view_scores: Array, weights: Array, config: Config) -> Array:
    if config.fusion == "max":
        return np.asarray((view_scores * weights / weights.max()).max(axis=1))
    return np.asarray(view_scores @ weights)
