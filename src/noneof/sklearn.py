"""A detector as a scikit-learn classifier that can answer with a reject label."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from noneof.detector import Detector
from noneof.errors import NoneofError
from noneof.support.arrays import Array

__all__ = ["NoneofClassifier"]


class NoneofClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`X` is a list, or one column, of texts or paths. `settings` are keywords for `Detector`.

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
        settings: dict[str, Any] = (
            {"false_alarm": self.false_alarm} | marked | (self.settings or {})
        )
        self.detector_ = Detector(**settings).fit(_column(X), labels, groups=groups)
        self.classes_ = np.array(self.detector_.classes)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        verdicts = self.detector_.predict(_column(X))
        labels = [v.label if v.status == "known" else self.reject_label_ for v in verdicts]
        mixed = isinstance(self.reject_label_, str) != (self.classes_.dtype.kind == "U")
        return np.array(labels, dtype=object if mixed else None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


def _column(X: Any) -> list[Any]:
    rows = np.asarray(X, dtype=object)
    if rows.shape[1:] not in ((), (1,)):
        raise NoneofError(f"X has the shape {rows.shape}. Give one column of texts or paths.")
    return list(rows.ravel())
