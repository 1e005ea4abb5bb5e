"""Everything after the encoders: features to class probabilities, scores and p-values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from noneof import calibration
from noneof.config.settings import Config
from noneof.features import Features
from noneof.judging import rehearsal
from noneof.judging.fusion import Fusion
from noneof.judging.head import LinearHead
from noneof.judging.splits import Plan
from noneof.scorers.base import Head
from noneof.support.arrays import Array, mean_of, prefixed, softmax, under


@dataclass(frozen=True)
class Judgement:
    """One entry for each readable input, but `row_scores`, which has one for each page."""

    scores: Array
    p_values: Array
    row_scores: Array


@dataclass(frozen=True)
class Guard:
    """Under CV+ there is a fusion and a sorted array of held-out scores for each fold.

    A single array of held-out scores calibrates the mean score of the fusions, however many.
    `expected` has an AUROC and a share caught for each round of held-out classes.
    """

    fusions: list[Fusion]
    held_out: list[Array]
    head: LinearHead | None
    expected: Array

    @classmethod
    def fit(
        cls,
        features: Features,
        plan: Plan,
        config: Config,
        model_heads: Mapping[int, Head],
        *,
        classify: bool = True,
        balanced: bool = False,
    ) -> Self:
        fusions, held_out, rounds = [], [], []
        fixed = np.array([view.fixed_weight for view in config.views])
        for fold in range(plan.fold_count):
            training, validation = plan.training(fold), plan.validation(fold)
            fusion = Fusion(config).fit(features, plan.classes, training, validation, model_heads)
            # A model with a head has seen every class, so none can stand in for an unknown one.
            if config.fusion != "max" and len(config.views) > 1 and not model_heads:
                rehearsed = rehearsal.rehearse(features, plan, fold, config)
                if config.fusion == "chosen":
                    fusion.weights = rehearsal.choose_weights(rehearsed, fusion.weights, fixed)
                rounds += rehearsal.detection(rehearsed, fusion.weights, config.false_alarm)
            fusions.append(fusion)
            held_out.append(np.sort(fusion.scores(features.take(plan.calibration(fold)))))
        expected = np.reshape(rounds, (-1, 2))
        if "logits" in features.arrays or not classify:
            return cls(fusions, held_out, None, expected)
        # This head names the class and has no say in the score, so under CV+ it may see every row.
        inputs = np.arange(len(features)) if plan.method == "cv+" else plan.training()
        rows = features.take(inputs)
        classes = np.repeat(plan.classes[inputs], rows.counts)
        head = LinearHead.fit(
            rows.arrays["0.vectors"], classes, int(plan.classes.max()) + 1, balanced=balanced
        )
        return cls(fusions, held_out, head, expected)

    @property
    def calibration_rows(self) -> int:
        return sum(map(len, self.held_out))

    def probabilities(self, features: Features) -> Array:
        """(readable inputs, classes). The pages of a file add up their evidence."""
        arrays = features.arrays
        logits = self.head.logits(arrays["0.vectors"]) if self.head else arrays["logits"]
        return softmax(features.mean_by_input(logits))

    def judge(self, features: Features) -> Judgement:
        by_row = [fusion.row_scores(features) for fusion in self.fusions]
        by_input = [features.mean_by_input(scores) for scores in by_row]
        scores, row_scores = mean_of(by_input), mean_of(by_row)
        compared = by_input if len(self.held_out) > 1 else [scores]
        return Judgement(scores, calibration.p_values(self.held_out, compared), row_scores)

    def recalibrated(self, features: Features) -> Self:
        held_out = [np.sort(self.judge(features).scores)]
        return replace(self, held_out=held_out, expected=self.expected[:0])

    def state(self) -> dict[str, Array]:
        arrays = prefixed("head", vars(self.head) if self.head else {}) | {
            "expected": self.expected
        }
        for number, fusion in enumerate(self.fusions):
            arrays |= prefixed(f"fusion.{number}", fusion.state())
        return arrays | {f"held_out.{n}": scores for n, scores in enumerate(self.held_out)}

    @classmethod
    def restore(cls, arrays: dict[str, Array], config: Config, folds: int) -> Self:
        fusions = [Fusion(config).restore(under(f"fusion.{n}", arrays)) for n in range(folds)]
        held_out, head = under("held_out", arrays), under("head", arrays)
        ordered = [held_out[str(number)] for number in range(len(held_out))]
        return cls(fusions, ordered, LinearHead(**head) if head else None, arrays["expected"])
