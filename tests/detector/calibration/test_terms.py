"""The term that "other" rows and traffic add, against one plain Gaussian process on all the rows."""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from noneof.detector.model.terms import GaussianProcess
from noneof.detector.pooling.features import Features, LabelledFeatures, ViewFeatures
from noneof.support.records import Reading
from tests.samples import blobs

X, Y, KNOWN, UNKNOWN = blobs()
EXAMPLES, TARGETS, GROUPS = UNKNOWN[:12], np.linspace(1, 2, 12), np.r_[0, 0, 0, 1:10]
ROWS = LabelledFeatures(Features([Reading()] * len(X), (ViewFeatures(X),)), Y)


def reference(asked, kept):
    def unit(rows):
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def placed(rows):
        return unit(unit(rows) - unit(X).mean(axis=0))

    # On unit vectors, exp(3 (cosine - 1)) is this Gaussian.
    noise = np.r_[[0.1] * len(X), [0.5] * kept.sum()]
    process = GaussianProcessRegressor(RBF(3**-0.5), alpha=noise, optimizer=None)
    process.fit(placed(np.vstack([X, EXAMPLES[kept]])), np.r_[np.zeros(len(X)), TARGETS[kept]])
    return process.predict(placed(asked))


def test_fresh_rows_get_the_process_and_examples_get_it_without_their_group():
    term = GaussianProcess.of(ROWS, EXAMPLES, 0.5).term(TARGETS, GROUPS)
    fresh = np.vstack([KNOWN[::10], UNKNOWN[12:30]])
    np.testing.assert_allclose(term.values(fresh), reference(fresh, GROUPS >= 0), atol=1e-3)
    left_out = [reference(EXAMPLES[[n]], group != GROUPS)[0] for n, group in enumerate(GROUPS)]
    np.testing.assert_allclose(term.values(EXAMPLES), left_out, atol=1e-3)
    assert term.values(KNOWN).max() < 0.3 < term.values(UNKNOWN[12:]).min()
