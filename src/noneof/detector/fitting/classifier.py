"""Fits the classifier, and chooses the mix of its parts by rows that they have not learned."""

from dataclasses import dataclass

import numpy as np

from noneof.detector.encoding.preprocess.words import TITLE_BIT
from noneof.detector.evidence.evidence import Evidence
from noneof.detector.evidence.rows import Rows
from noneof.detector.fitting.ridges import Targets, fit_context, fit_vectors, fit_words
from noneof.detector.model.classifier import Classifier, ContextRidge, Ridge, scales, vectors_of
from noneof.detector.model.model import LeftOut, Model
from noneof.detector.pooling.features import Features, LabelledFeatures
from noneof.support.arrays import Array

# With few rows to go by, the parts' weights stay near an even share of this sum.
_USUAL_SUM = 10.0
_PULL = 0.02
# Even where no part helps, one class must come out ahead.
_TINY = 1e-3
_ROWS_FOR_A_NAME = 10
_SMALLEST_PILE = 20
_QUANTILES = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Unlearned:
    """Some inputs' positions, and the logits that they got from a classifier without their group."""

    inputs: Array
    logits: Array


def fit_classifier(
    rows: LabelledFeatures,
    groups: Array,
    class_count: int,
    seed: int,
    pile: Features | None = None,
    names: int = 0,
    topic: int = 0,
) -> tuple[Classifier, Unlearned]:
    """Fits the ridges and their mix.

    The last so many rows are the classes' `names`, which teach but judge nothing.

    A name is like its class's inputs only in its `topic`, which one of the parts holds.
    """
    pages = rows.features.counts
    targets = Targets.of(rows.row_classes, max(class_count, 1), np.repeat(groups, pages), seed)
    ridges, inputs, outputs = fit_ridges(rows, groups, targets, pile)
    telling = _telling(rows.classes, groups)[inputs] & (inputs < len(rows) - names)
    outputs, classes = outputs[telling], rows.classes[inputs][telling]
    # The context has only the weight that left-out rows give it.
    by_names = names / len(rows)
    even = np.array([not isinstance(ridge, ContextRidge) for ridge in ridges])
    usual = (1 - by_names) * even / even.sum() + by_names * (np.arange(len(ridges)) == topic)
    weights = _likeliest(outputs, classes, _USUAL_SUM * usual)
    mix = (weights + _TINY) / (weights + _TINY).sum()
    scaled = scales(outputs @ mix)
    sureness = _likeliest(scaled, classes, np.array([weights.sum(), 0])) + _TINY
    classifier = Classifier(ridges, mix, sureness)
    return classifier, Unlearned(inputs[telling], scaled @ sureness)


def fit_ridges(
    rows: LabelledFeatures, groups: Array, targets: Targets, pile: Features | None = None
) -> tuple[list[Ridge], Array, Array]:
    """A ridge for each part; the inputs that were left out in turn; and their (inputs, classes, parts)."""
    features, parts = rows.features, rows.distinct_parts
    fitted: list[tuple[Ridge, Array]] = [
        fit_vectors(
            vectors_of(features, part), part, targets, vectors_of(pile, part) if pile else None
        )
        for part in parts
    ]
    if features.words is not None:
        parted = _texts_and_titles(features.words, pile.words if pile else None)
        fitted += [fit_words(words, targets, unlabelled) for words, unlabelled in parted]
    if features.context is not None and len(set(features.context_keys.tolist()) - {0}) > 1:
        fitted.append(
            fit_context(vectors_of(features, parts[0]), features.context, parts[0], targets)
        )
    inputs = np.flatnonzero(np.isin(groups, targets.groups[targets.judged]))
    by_page = np.stack([outputs for _, outputs in fitted], axis=-1)
    return [ridge for ridge, _ in fitted], inputs, _mean_by_input(by_page, features.counts[inputs])


def learn_classifier(evidence: Evidence) -> tuple[Classifier, LeftOut]:
    """Fits the part that names the class.

    It has no say in the score, so it may learn from the rows that calibrate too.
    """
    known, names = evidence.rows.take(evidence.split.known()), _names_in_use(evidence)
    rows = known.followed_by(names) if names else known
    if (count := len(evidence.classes)) < 2 or not rows:
        return Classifier([], np.empty(0), np.zeros(2)), LeftOut.nothing()
    labelled = evidence.extractor.labelled(rows.features, rows.classes)
    groups = np.r_[known.groups, -1 - np.arange(len(names or ()))]
    pile = (
        evidence.pile.features if evidence.pile and len(evidence.pile) >= _SMALLEST_PILE else None
    )
    classifier, unlearned = fit_classifier(
        labelled, groups, count, evidence.seed, pile, len(names or ()), _topic_part(evidence)
    )
    fair = ~rows.picked[unlearned.inputs]
    logits, classes = unlearned.logits[fair], rows.classes[unlearned.inputs][fair]
    if not len(logits):
        return classifier, LeftOut.nothing()
    telling = _telling(rows.classes, groups)[: len(known)]
    accuracy = np.mean(logits.argmax(axis=1) == classes)
    if evidence.pile:  # At a start many a class has one row, which would have been a mistake.
        accuracy *= telling[~known.picked].mean()
    elif telling.mean() <= 0.5:
        return classifier, LeftOut.nothing()
    return classifier, LeftOut(np.array(accuracy), np.quantile(logits.max(axis=1), _QUANTILES))


def head_is_undertrained(evidence: Evidence) -> bool:
    """Whether a ridge on a fine-tuned model's vectors names more validation rows rightly than its head."""
    if not any(view.settings.finetune for view in evidence.extractor.views):
        return False
    split, rows = evidence.split, evidence.labelled
    held = rows.take(validation := split.validation()[0])
    rest = np.setdiff1d(split.training(), validation)
    if not len(rest) or held.features.logits is None or not rows.distinct_parts:
        return False
    ridge, _ = fit_classifier(
        rows.take(rest), split.groups[rest], len(evidence.classes), split.seed
    )
    by_head = held.features.mean_by_input(held.features.logits).argmax(axis=1)
    by_ridge = ridge.input_logits(held.features).argmax(axis=1)
    return bool(np.sum(by_ridge == held.classes) > np.sum(by_head == held.classes))


def expected_accuracy(model: Model, evidence: Evidence) -> float | None:
    """The accuracy on left-out rows.

    None where a user's own classifier names the class, which may have learned these very rows.
    """
    trains = any(view.settings.finetune for view in evidence.extractor.views)
    if len(evidence.classes) < 2 or not (model.classifier or trains):
        return None
    rows = evidence.calibrating
    if trains and not rows and model.classifier:  # It has learned the held-out rows too.
        return None
    if trains and not rows:
        rows = evidence.rows.take(evidence.split.calibration())
    if rows and (rows := rows.without(rows.classes < 0)):
        return float(np.mean(model.logits(rows.features).argmax(axis=1) == rows.classes))
    return None if np.isnan(model.left_out.accuracy) else float(model.left_out.accuracy)


def _topic_part(evidence: Evidence) -> int:
    """The first part of the features that is of the words alone, in the model's last layer."""
    views = (evidence.extractor.views[part[0]] for part in evidence.labelled.distinct_parts)
    is_topic = [v.parts == ["text"] and v.settings.pooling.name != "avg-avg" for v in views]
    return int(np.argmax(is_topic))


def _names_in_use(evidence: Evidence) -> Rows | None:
    """The class names that still stand in for examples. One drops out once its class has rows."""
    if not (names := evidence.names):
        return None
    classes = evidence.rows.classes[evidence.split.known()]
    counts = np.bincount(classes, minlength=len(evidence.classes))
    return names.without(counts[names.classes] >= _ROWS_FOR_A_NAME)


def _texts_and_titles(words: Array, pile: Array | None) -> list[tuple[Array, Array | None]]:
    """The words of the labelled and the unlabelled rows. If most have a title, that gets its own ridge."""
    own, unlabelled = _parted(words), (None, None) if pile is None else _parted(pile)
    titles = own[1] if unlabelled[1] is None else unlabelled[1]
    parts = list(zip(own, unlabelled, strict=True))
    return parts if np.mean([len(title) > 0 for title in titles]) > 0.5 else parts[:1]


def _parted(words: Array) -> tuple[Array, Array]:
    texts, titles = np.empty_like(words), np.empty_like(words)
    for number, row in enumerate(words):
        end = row.searchsorted(np.uint32(TITLE_BIT))
        texts[number], titles[number] = row[:end], row[end:]
    return texts, titles


def _telling(classes: Array, groups: Array) -> Array:
    """The rows whose left-out outputs say something.

    A row whose class is all in its group could never be right once that is left out.
    """
    groups_of_class = np.bincount(np.unique(np.column_stack([classes, groups]), axis=0)[:, 0])
    return np.asarray(groups_of_class[classes] > 1)


def _mean_by_input(outputs: Array, pages: Array) -> Array:
    if len(outputs) == len(pages):
        return outputs
    return np.asarray(np.add.reduceat(outputs, pages.cumsum() - pages) / pages[:, None, None])


def _likeliest(outputs: Array, classes: Array, usual: Array) -> Array:
    """The weights under which the true classes are likeliest. `outputs` is (rows, classes, parts)."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    at_truth = outputs[np.arange(len(classes)), classes].sum(axis=0, dtype=np.float64)

    def loss(mix: Array) -> tuple[float, Array]:
        logits, moved = outputs @ mix, mix - usual
        expected = np.einsum("rc,rcp->p", softmax(logits, axis=1), outputs)
        misfit = logsumexp(logits, axis=1).sum() - at_truth @ mix
        return misfit + _PULL * moved @ moved, expected - at_truth + 2 * _PULL * moved

    return np.asarray(minimize(loss, usual, jac=True, bounds=[(0, None)] * len(usual)).x)
