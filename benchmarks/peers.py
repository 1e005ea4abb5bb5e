"""noneof's scorers beside pytorch-ood, cleanlab and PyOD, on exported vectors: `make peers`."""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from cleanlab.outlier import OutOfDistribution
from pyod.models.knn import KNN as PyodKNN
from pytorch_ood import detector as ood
from scipy.stats import spearmanr

from noneof import scorers
from noneof.scorers import metrics


def tensor(array):
    return torch.tensor(array, dtype=torch.int64 if array.dtype.kind == "i" else torch.float32)


def fitted(peer, data):
    peer.fit_features(tensor(data["train"]), tensor(data["classes"]))
    return lambda rows: peer.predict_features(tensor(rows)).numpy()


def agreement(data) -> None:
    """Rank correlations, with noneof's parameters set to the peer's definition."""
    x, y, weight, bias = (data[name] for name in ("train", "classes", "weight", "bias"))
    rows = np.vstack([data["known"], data["unknown"]])
    z, logits = x @ weight.T + bias, rows @ weight.T + bias
    layer = torch.nn.Linear(*weight.shape[::-1])
    layer.load_state_dict({"weight": tensor(weight), "bias": tensor(bias)})
    matching = ood.KLMatching(None)
    matching.fit_logits(tensor(z), tensor(z.argmax(axis=1)))
    vim = scorers.ViM(dimensions=192).fit(x, head=(weight, bias), logits=z)
    pairs = {
        "msp": (scorers.MSP().score_samples(logits), ood.MaxSoftmax.score(tensor(logits))),
        "max-logit": (scorers.MaxLogit().score_samples(logits), ood.MaxLogit.score(tensor(logits))),
        "energy": (scorers.Energy().score_samples(logits), ood.EnergyBased.score(tensor(logits))),
        "kl-matching": (
            scorers.KLMatching().fit(z).score_samples(logits),
            matching.predict_logits(tensor(logits)),
        ),
        "gradnorm": (
            scorers.GradNorm().score_samples(rows, logits=logits),
            ood.GradNorm(layer, param_filter=lambda name: name == "weight").predict(tensor(rows)),
        ),
        "knn": (
            scorers.KNN(k=50).fit(x).score_samples(rows),
            fitted(ood.KNN(None, k=50), data)(rows),
        ),
        "mahalanobis": (
            scorers.Mahalanobis(shrinkage=0).fit(x, y).score_samples(rows),
            fitted(ood.Mahalanobis(None), data)(rows),
        ),
        "mahalanobis, default shrinkage": (
            scorers.Mahalanobis().fit(x, y).score_samples(rows),
            fitted(ood.Mahalanobis(None), data)(rows),
        ),
        "relative-mahalanobis": (
            scorers.RelativeMahalanobis(shrinkage=0).fit(x, y).score_samples(rows),
            fitted(ood.RMD(None), data)(rows),
        ),
        "vim": (
            vim.score_samples(rows, logits=logits),
            fitted(ood.ViM(None, 192, tensor(weight), tensor(bias)), data)(rows),
        ),
    }
    for name, (ours, theirs) in pairs.items():
        print(
            f"rank correlation with pytorch-ood, {name}: {spearmanr(ours, np.asarray(theirs))[0]:.4f}"
        )


def peers(data) -> dict:
    clean = OutOfDistribution()
    clean.fit(features=data["train"], verbose=False)
    return {
        "pytorch-ood Mahalanobis": fitted(ood.Mahalanobis(None), data),
        "pytorch-ood RMD": fitted(ood.RMD(None), data),
        "pytorch-ood KNN, k = 1": fitted(ood.KNN(None, k=1), data),
        "cleanlab": lambda rows: -clean.score(features=rows),
        "PyOD KNN": PyodKNN().fit(data["train"]).decision_function,
    }


def quality(files) -> None:
    results = defaultdict(list)
    for file in files:
        data, (suite, task) = np.load(file), file.stem.split(".", 1)
        for name, score in peers(data).items():
            known, unknown = score(data["known"]), score(data["unknown"])
            pair = metrics.auroc(known, unknown), metrics.unknown_accepted_at_95(known, unknown)
            for title in [suite] + ["scans, advertisement out"] * (task == "advertisement"):
                results[title, name].append(pair)
    for (suite, name), pairs in sorted(results.items()):
        print("{:26} {:26} {:.1f} / {:.1f}".format(suite, name, *100 * np.mean(pairs, axis=0)))


def main() -> None:
    folder, jobs = Path(sys.argv[1]), sys.argv[2:] or ["agreement", "quality"]
    clinc = dict(np.load(folder / "clinc.clinc.npz"))
    if "agreement" in jobs:
        agreement(clinc)
    if "quality" in jobs:
        quality(sorted(folder.glob("*.npz")))


if __name__ == "__main__":
    main()
