"""A detector as a scikit-learn classifier that can answer with a reject label."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from noneof.detector.detector import Detector
from noneof.errors import NoneofError
from noneof.inputs.example import as_text
from noneof.support.arrays import Array

__all__ = ["NoneofClassifier"]


class NoneofClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`X` is a list of texts or paths, columns of texts, or an array of embeddings.

    `settings` are keywords for `Detector`.

    Unknown and unreadable inputs get `reject_label`: by default -1 among numbers, else "unknown".
    Training rows with that label form no class.
    """

    def __init__(
        self,
        *,
        false_alarm: float = 0.05,
        reject_label: str | int | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.false_alarm, self.reject_label, self.settings = false_alarm, reject_label, settings

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        labels = np.asarray(y).tolist()
        usual = "unknown" if any(isinstance(label, str) for label in labels) else -1
        self.reject_label_ = usual if self.reject_label is None else self.reject_label
        marked = {"unknown_label": self.reject_label_} if self.reject_label_ in labels else {}
        settings: dict[str, Any] = {"false_alarm": self.false_alarm} | marked
        settings |= self.settings or {}
        self.detector_ = Detector(**settings).fit(_inputs(X), labels, groups=groups)
        self.classes_ = np.array(self.detector_.classes)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        verdicts = self.detector_.predict(_inputs(X))
        labels = [v.label if v.status == "known" else self.reject_label_ for v in verdicts]
        mixed = isinstance(self.reject_label_, str) != (self.classes_.dtype.kind == "U")
        return np.array(labels, dtype=object if mixed else None)

    def predict_proba(self, X: Any) -> Array:
        """(inputs, classes), in the order of `classes_`. An unreadable input gets equal shares.

        The shares say which class is likeliest, and not whether the input is known.
        """
        check_is_fitted(self)
        classes = self.detector_.classes
        verdicts = self.detector_.predict(_inputs(X), top=len(classes))
        shares = [{each.label: each.probability for each in v.top} for v in verdicts]
        return np.array([[own.get(name, 1 / len(classes)) for name in classes] for own in shares])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


def _inputs(X: Any) -> Any:
    if np.ndim(rows := np.asarray(X, dtype=object)) > 2:
        raise NoneofError(f"X has the shape {rows.shape}. Give a row for each input.")
    if rows.shape[1:] in ((), (1,)):
        return list(rows.ravel())
    if any(isinstance(cell, str) for cell in rows.flat):
        return ["\n\n".join(filter(None, map(as_text, row))) for row in rows]
    return rows
