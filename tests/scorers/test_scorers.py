"""Each scorer against its formula, written plainly in float64."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, rel_entr, softmax
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from noneof import NoneofError, scorers
from noneof.scorers import gaussian, registry, sketch
from tests.samples import blobs

X, Y, KNOWN, UNKNOWN = blobs()
QUERY = np.vstack([KNOWN[::6], UNKNOWN[::3]])
_HEAD = LogisticRegression(C=0.05).fit(X, Y)
W, B = _HEAD.coef_, _HEAD.intercept_
ON_VECTORS = ["knn", "mahalanobis", "class-mahalanobis", "relative-mahalanobis", "residual", "irw"]
ON_VECTORS += ["knn-ratio", "class-knn", "kernel-ridge"]


def z(h):
    return h @ W.T + B


def unit(h):
    return h / np.linalg.norm(h, axis=-1, keepdims=True)


def run(scorer, query=QUERY):
    if scorer.reads == "logits":
        return scorer.fit(z(X), Y).score_samples(z(query))
    at_fit = {name: {"logits": z(X), "head": (W, B), "parts": None}[name] for name in scorer.takes}
    at_score = {"logits": z(query)} if "logits" in scorer.takes else {}
    return scorer.fit(X, Y, **at_fit).score_samples(query, **at_score)


def distance(h, mean, deviations, shrinkage=0.01):
    covariance = deviations.T @ deviations / len(deviations)
    sphere = np.trace(covariance) / len(mean) * np.eye(len(mean))
    return (h - mean) @ np.linalg.solve((1 - shrinkage) * covariance + shrinkage * sphere, h - mean)


def tied(h, x=X, shrinkage=0.01):
    means = np.array([x[c == Y].mean(axis=0) for c in range(4)])
    return min(distance(h, mean, x - means[Y], shrinkage) for mean in means)


def relative(h, x=X):
    return tied(h, x) - distance(h, x.mean(axis=0), x - x.mean(axis=0))


def same_prediction(h, x=X):
    return x[z(X).argmax(axis=1) == z(h).argmax()]


def own_class(h, scale=lambda rows: rows):
    rows = same_prediction(h, scale(X))
    return distance(scale(h), rows.mean(axis=0), rows - rows.mean(axis=0))


def residual(h):
    origin = -np.linalg.pinv(W, rtol=1e-6) @ B
    return np.linalg.norm(np.linalg.svd(X - origin)[2][8:] @ (h - origin))


ALPHA = z(X).max(axis=1).mean() / np.mean([residual(h) for h in X])


def neco(h):
    standard = (h - X.mean(axis=0)) / X.std(axis=0)
    inside = PCA(4).fit((X - X.mean(axis=0)) / X.std(axis=0)).components_ @ standard
    return -np.linalg.norm(inside) / np.linalg.norm(standard) * z(h).max()


def kl_matching(h):
    p = softmax(z(X), axis=1)
    return min(rel_entr(softmax(z(h)), p[p.argmax(1) == c].mean(0)).sum() for c in range(4))


def gradnorm(h):
    weight = torch.tensor(W, requires_grad=True)
    (-(weight @ torch.tensor(h) + torch.tensor(B)).log_softmax(0).sum()).backward()
    return -weight.grad.abs().sum().item()


def irw(h):
    directions = np.random.default_rng(0).standard_normal((200, 16))
    below = ((same_prediction(h) - h) @ directions.T < 0).mean(axis=0)
    return -np.minimum(below, 1 - below).mean()


def by_class(h):
    return np.array([(1 - unit(X[c == Y]) @ unit(h)).min() for c in range(4)])


def class_knn(h):
    gaps = np.array(
        [np.sort(1 - unit(X[c == Y]) @ unit(row))[1] for row, c in zip(X, Y, strict=True)]
    )
    own = gaps[by_class(h).argmin() == Y]
    return by_class(h).min() / ((own.sum() + 3 * gaps.mean()) / (len(own) + 3))


def kernel_ridge(h, parts=(16,)):
    def similarity(rows):
        cosines = []
        for theirs, ours in zip(
            *(np.split(a, np.cumsum(parts)[:-1], -1) for a in (X, rows)), strict=True
        ):
            origin = unit(theirs).mean(axis=0)
            cosines.append(unit(unit(ours) - origin) @ unit(unit(theirs) - origin).T)
        return np.exp(2 * (np.mean(cosines, axis=0) - 1))

    ridge = KernelRidge(alpha=0.1, kernel="precomputed").fit(similarity(X), np.eye(4)[Y])
    return -ridge.predict(similarity(h[None])).max()


FORMULAS = [
    (scorers.KernelRidge(), kernel_ridge),
    (scorers.KNNRatio(rivals=2), lambda h: by_class(h).min() / np.sort(by_class(h))[1:3].mean()),
    (scorers.ClassKNN(), class_knn),
    (scorers.MSP(), lambda h: -softmax(z(h)).max()),
    (scorers.MaxLogit(), lambda h: -z(h).max()),
    (scorers.Energy(), lambda h: -logsumexp(z(h))),
    (scorers.Energy(temperature=2.0), lambda h: -2 * logsumexp(z(h) / 2)),
    (scorers.KLMatching(), kl_matching),
    (scorers.GradNorm(), gradnorm),
    (scorers.KNN(), lambda h: np.linalg.norm(unit(X) - unit(h), axis=1).min()),
    (scorers.KNN(k=7, metric="cosine"), lambda h: np.sort(1 - unit(X) @ unit(h))[6]),
    (scorers.Mahalanobis(), tied),
    (scorers.Mahalanobis(shrinkage=0.3, normalise=True), lambda h: tied(unit(h), unit(X), 0.3)),
    (scorers.RelativeMahalanobis(), relative),
    (scorers.RelativeMahalanobis(normalise=True), lambda h: relative(unit(h), unit(X))),
    (scorers.ClassMahalanobis(), own_class),
    (scorers.ClassMahalanobis(normalise=True), lambda h: own_class(h, unit)),
    (scorers.Residual(), residual),
    (scorers.ViM(), lambda h: ALPHA * residual(h) - logsumexp(z(h))),
    (scorers.NECO(), neco),
    (scorers.IRW(directions=200), irw),
]


@pytest.mark.parametrize(("scorer", "formula"), FORMULAS, ids=[repr(s) for s, _ in FORMULAS])
def test_matches_its_formula_and_separates(scorer, formula):
    in_float32 = scorers.KNNRatio | scorers.ClassKNN | scorers.KernelRidge
    rtol = 1e-4 if isinstance(scorer, in_float32) else 1e-6
    np.testing.assert_allclose(
        run(clone(scorer)), [formula(h) for h in QUERY], rtol=rtol, atol=1e-7
    )
    scores = run(clone(scorer), np.vstack([KNOWN, UNKNOWN]))
    floor = 0.75 if isinstance(scorer, scorers.GradNorm) else 0.95
    assert roc_auc_score(np.arange(len(scores)) >= len(KNOWN), scores) > floor


def test_the_ridge_gives_each_part_an_equal_say():
    scale = np.repeat([1000, 1], [4, 12])
    scores = scorers.KernelRidge().fit(X * scale, Y, parts=[4, 12]).score_samples(QUERY * scale)
    np.testing.assert_allclose(scores, [kernel_ridge(h, (4, 12)) for h in QUERY], atol=1e-4)


def test_the_ridge_on_landmarks_agrees_with_the_exact_one():
    exact, few = (run(scorers.KernelRidge(landmarks=count)) for count in (240, 120))
    assert 0 < np.abs(exact - few).mean() < 0.02


def test_mask_variance_matches_its_formula_and_separates():
    passes = (
        np.random.default_rng(0).standard_normal((40, 5, 16)) * np.repeat([1, 2], 20)[:, None, None]
    )
    scores = scorers.MaskVariance().fit(passes).score_samples(passes)
    expected = [np.mean([np.sum((one - row.mean(axis=0)) ** 2) for one in row]) for row in passes]
    np.testing.assert_allclose(scores, expected)
    assert scores[:20].max() < scores[20:].min()


@pytest.mark.parametrize("name", ON_VECTORS)
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_scale_of_the_features_does_not_change_the_ranking(name, scale):
    usual, scaled = (
        registry.create(name).fit(X * s, Y).score_samples(QUERY * s) for s in (1, scale)
    )
    np.testing.assert_allclose(
        scaled / np.abs(scaled).max(), usual / np.abs(usual).max(), atol=1e-4
    )


@pytest.mark.parametrize("name", ON_VECTORS)
def test_fewer_rows_than_dimensions(name):
    x, y, known, unknown = blobs(classes=5, rows=4, width=100)
    scorer = registry.create(name).fit(x, y)
    scores = scorer.score_samples(np.vstack([known, unknown]))
    assert roc_auc_score(np.arange(len(scores)) >= len(known), scores) > 0.95


@pytest.mark.parametrize("name", ON_VECTORS)
@pytest.mark.parametrize("labels", [[0] * 49 + [1], list(range(50)), None])
def test_identical_rows_and_lone_classes_give_finite_scores(name, labels):
    for rows in (np.ones((50, 16)), X[:50]):
        assert np.isfinite(registry.create(name).fit(rows, labels).score_samples(QUERY)).all()


def test_wide_rows_are_whitened_as_the_inverse_covariance_says():
    rows = np.random.default_rng(0).standard_normal((80, 151))
    covariance = rows.T @ rows / 80
    shrunk = 0.9 * covariance + 0.1 * np.trace(covariance) / 151 * np.eye(151)
    matrix = gaussian.whitening(rows, 0.1)
    np.testing.assert_allclose(matrix @ matrix.T, np.linalg.inv(shrunk), atol=1e-9)


def test_rounding_noise_off_a_hyperplane_is_not_amplified():
    flat, known = (rows - rows.mean(axis=1, keepdims=True) for rows in (X, KNOWN))
    scorer = scorers.Mahalanobis(shrinkage=0).fit(flat, Y)
    exact = scorer.score_samples(known)
    np.testing.assert_allclose(scorer.score_samples(known.astype("float32")), exact, rtol=1e-3)


def test_rows_beyond_every_projection_do_not_tie():
    scores = scorers.IRW(directions=5).fit(X, Y).score_samples(np.outer([1e4, 1e5, 1e6], X[0]))
    assert 0 < scores[0] < scores[1] < scores[2]


def test_neighbours_are_found_across_blocks():
    rng = np.random.default_rng(0)
    bank, rows = unit(rng.standard_normal((9000, 8))), unit(rng.standard_normal((600, 8)))
    scores = scorers.KNN(k=3, metric="cosine").fit(bank).score_samples(rows)
    np.testing.assert_allclose(scores, np.sort(1 - rows @ bank.T, axis=1)[:, 2], atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scorers.KNN().score_samples(X), "not fitted"),
        (lambda: scorers.KNN(k=999).fit(X), "at most the 240 training rows"),
        (lambda: scorers.KNN().fit(X).score_samples(X[:, :3]), "fitted on 16 columns"),
        (lambda: scorers.Mahalanobis().fit(X * np.nan), "NaN"),
        (lambda: scorers.Mahalanobis().fit(X, Y[:5]), "240 rows"),
        (lambda: scorers.ViM().fit(X), "needs `logits=`"),
        (lambda: registry.create("knn", neighbours=3), "no parameter 'neighbours'"),
        (lambda: registry.create("energy", temperature=0), "a positive number"),
        (lambda: registry.create("os:system"), "not a loaded subclass"),
    ],
)
def test_wrong_use_is_named(call, message):
    with pytest.raises(NoneofError, match=message):
        call()


@pytest.mark.parametrize("k", [1, 4])
def test_one_row_alone_gets_the_same_neighbour_from_a_part_of_the_bank(k):
    x, _, known, unknown = blobs(classes=50, rows=100, width=128)
    scorer, rows = scorers.KNN(k=k).fit(x), np.vstack([known[::100], unknown[:9], x[:9]])
    alone = [scorer.score_samples(row[None])[0] for row in rows]
    np.testing.assert_allclose(alone, scorer.score_samples(rows), atol=1e-6)
    row = unit(known[0]).astype("float32")
    assert len(sketch.candidates(row, scorer.bank_, scorer.axes_, scorer.sketches_, k)) <= 100


def test_a_large_bank_is_searched_through_an_index_that_is_saved_as_arrays():
    x, _, known, _ = blobs(classes=40, rows=100)
    indexed = scorers.KNN(k=3, exact_up_to=1000).fit(x)
    registry.restore(restored := scorers.KNN(k=3), registry.learned(indexed))
    scores, exact = indexed.score_samples(known), scorers.KNN(k=3).fit(x).score_samples(known)
    assert len(indexed.cells_) == 63
    assert np.mean(np.isclose(scores, exact)) > 0.99
    np.testing.assert_allclose(restored.score_samples(known[:5]), scores[:5])


def test_scorers_need_neither_torch_nor_scikit_learn():
    code = (
        "import sys, noneof.scorers; sys.exit('torch' in sys.modules or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_shortlist_finds_most_neighbours_and_never_a_nearer_one():
    rng = np.random.default_rng(0)
    bank, rows = (rng.standard_normal((n, 96)) * 0.97 ** np.arange(96) for n in (5000, 100))
    exact, short = (scorers.KNN(shortlist=size).fit(bank) for size in (0, 48))
    found = short.score_samples(rows)
    assert (found >= exact.score_samples(rows) - 1e-6).all()
    assert np.mean(found == exact.score_samples(rows)) > 0.9
    assert short.score_samples(rows[:1]) == pytest.approx(found[:1])


@pytest.mark.parametrize("count", [48, 700, 5003])
def test_the_shortlist_holds_the_largest_guesses(count):
    values = np.random.default_rng(0).standard_normal((7, count))
    values[0, -1] = 9
    expected = np.sort(np.argsort(values)[:, -48:])
    np.testing.assert_array_equal(np.sort(sketch._largest(values, 48)), expected)
