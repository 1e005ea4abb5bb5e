"""Chooses each view's passes: the search for head masks, and whether their mean can replace them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from noneof.detector.config.settings import Config, Passes
from noneof.detector.encoding.passes import PLAIN, Gates, Pass, draw_masks, mean_mask
from noneof.detector.evidence.splits import Split
from noneof.detector.fitting.weighing import unseen_scores
from noneof.detector.pooling.extractor import Extractor
from noneof.detector.pooling.view import MaskMerging, OpenView
from noneof.errors import NoneofError
from noneof.inputs.example import Example
from noneof.inputs.loader import Loader
from noneof.scorers.search import most_similar
from noneof.support.arrays import Array, unit_length
from noneof.support.progress import progress

MERGE_CORRELATION = 0.99
# Fewer rows than this say too little about the agreement of two scores.
_FEWEST_TO_COMPARE = 10
_SAMPLE_BANK = 48
_SAMPLE_QUERIES = 24
_GATE_TEXTS = 3000
_GATE_FILES = 500


def with_passes(
    views: Sequence[OpenView],
    examples: Sequence[Example],
    split: Split,
    config: Config,
    loader: Loader,
) -> list[OpenView]:
    search = MaskSearch(examples, split, config, loader)
    sharing: dict[tuple[object, Passes], list[OpenView]] = defaultdict(list)
    for view in views:
        sharing[view.encoder, view.settings.passes].append(view)
    chosen = {key: search.choose(group) for key, group in sharing.items()}
    return [OpenView(v.settings, v.encoder, *chosen[v.encoder, v.settings.passes]) for v in views]


@dataclass(frozen=True)
class MaskSearch:
    """Searches for head masks. Sees the training rows only: `split` says which of `examples` those are."""

    examples: Sequence[Example]
    split: Split
    config: Config
    loader: Loader

    def choose(self, views: list[OpenView]) -> tuple[tuple[Pass, ...], MaskMerging | None]:
        """The passes for views that share an encoder and stage 1."""
        settings, seed = views[0].settings.passes, self.config.seed
        if settings.name == "plain":
            return (PLAIN,), None
        if settings.learns:
            return (Pass(self._learned(views[0])),), None
        masks: list[Gates] = [{}] * settings.count
        if settings.masks_heads:
            shapes = {part: t.gate_shape() for part, t in views[0].encoder.transformers.items()}
            trials = settings.trials if settings.searches else settings.count
            masks = draw_masks(shapes, settings.rates, trials, seed)
        if settings.searches:
            masks = self._best(masks, views[0])
        options = settings.model_dump()
        noise = {name: options[name] for name in ("dropout", "input_rate") if name in options}
        passes = tuple(
            Pass(mask, **noise, seed=1000 * seed + number if noise else 0)
            for number, mask in enumerate(masks)
        )
        if "dropout" in noise:
            self._check_dropout(views[0], settings.dropout)
        if "fold" not in options:
            return passes, None
        merging = MaskMerging(bool(settings.fold), None)
        if settings.fold is None and all(view.scorer.reads != "passes" for view in views):
            agreement = self._agreement(views, passes)
            merging = MaskMerging((agreement or 0) >= MERGE_CORRELATION, agreement)
        return ((mean_mask(passes),) if merging.folded else passes), merging

    def _learned(self, view: OpenView) -> Gates:
        from noneof.detector.fitting.training.gates import learn_gates

        rows = np.setdiff1d(self.split.training(), self.split.validation()[0])
        most = _GATE_TEXTS if self.loader.kind == "text" else _GATE_FILES
        rows = np.random.default_rng([self.config.seed, 8]).permutation(rows)[:most]
        examples = [self.examples[row] for row in rows]
        features = Extractor([view], self.loader).extract(examples)
        units = [loaded.units[0] for loaded in self.loader.load(examples)]
        vectors = features.views[0].vectors[features.starts]
        return learn_gates(view, units, vectors, self.split.classes[rows], self.config.seed)

    def _best(self, masks: list[Gates], view: OpenView) -> list[Gates]:
        """Algorithm 1: keep the masks under which validation rows lie closest to training rows.

        The fast search ranks every mask on a small sample, and the better half on one twice as large.
        """
        settings, queries = view.settings.passes, self.split.validation()[0]
        bank = np.setdiff1d(self.split.training(), queries)
        rounds = [(len(bank), len(queries), settings.count)]
        if settings.search == "fast":
            rng = np.random.default_rng([self.config.seed, 4])
            bank, queries = rng.permutation(bank), rng.permutation(queries)
            halved = max(len(masks) // 2, settings.count)
            rounds = [
                (_SAMPLE_BANK, _SAMPLE_QUERIES, halved),
                (2 * _SAMPLE_BANK, 2 * _SAMPLE_QUERIES, settings.count),
            ]
        for bank_size, query_count, kept in rounds:
            if len(masks) > kept:
                sample = bank[:bank_size], queries[:query_count]
                with progress("Trying masks", len(masks), "masks") as advance:
                    quality = []
                    for mask in masks:
                        quality.append(self._quality(mask, view, *sample))
                        advance(1)
                masks = [masks[n] for n in np.argsort(-np.array(quality), kind="stable")[:kept]]
        return masks

    def _quality(self, mask: Gates, view: OpenView, bank: Array, queries: Array) -> float:
        extractor = Extractor([replace(view, passes=(Pass(mask),))], self.loader)
        examples = [self.examples[row] for row in (*bank, *queries)]
        features = extractor.extract(examples, "Encoding under a mask")
        vectors = unit_length(features.views[0].vectors)
        known, asked = np.split(vectors, [features.starts[len(bank)]])
        neighbours = min(view.settings.passes.neighbours, len(known))
        return float(most_similar(asked, known, neighbours)[0].mean(dtype=np.float64))

    def _agreement(self, views: list[OpenView], passes: tuple[Pass, ...]) -> float | None:
        """The lowest correlation, over the views, of validation scores under the masks and their mean."""
        training, validation = self.split.training(), np.concatenate(self.split.validation())
        if len(validation) < _FEWEST_TO_COMPARE:
            return None
        examples = [self.examples[row] for row in training]
        config = self.config.model_copy(update={"views": tuple(view.settings for view in views)})
        parts = [np.searchsorted(training, part) for part in self.split.validation()]
        classes, everyone, scores = self.split.classes[training], np.arange(len(training)), []
        for candidate in (passes, (mean_mask(passes),)):
            extractor = Extractor([replace(view, passes=candidate) for view in views], self.loader)
            features = extractor.extract(examples, "Comparing folded and unfolded")
            rows = extractor.labelled(features, classes)
            scores.append(unseen_scores(rows, everyone, parts, config))
        if min(both.std(axis=0).min() for both in scores) == 0:
            return None
        unfolded, folded = (both.T for both in scores)
        return min(float(np.corrcoef(a, b)[0, 1]) for a, b in zip(unfolded, folded, strict=True))

    def _check_dropout(self, view: OpenView, rate: float) -> None:
        sample = [self.examples[self.split.training()[0]]]
        for part, transformer in view.encoder.transformers.items():
            model_inputs = transformer.preprocess(self.loader.load(sample)[0].units[:1])
            passes = (Pass(dropout=rate, seed=seed) for seed in (0, 1))
            first, second = (transformer.encode(model_inputs, each)["mean"] for each in passes)
            if np.array_equal(first, second):
                raise NoneofError(
                    f"Dropout changes nothing in the {part} model {transformer.spec.name!r}. "
                    "Use other --passes."
                )
