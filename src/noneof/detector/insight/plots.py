"""The reports' pictures, as data URIs."""

import io
from collections import Counter
from collections.abc import Sequence

import numpy as np
from PIL.Image import Image
from sklearn.manifold import TSNE
from sklearn.metrics import precision_recall_curve, roc_curve

from noneof.support.arrays import Array, unit_length
from noneof.support.report import KNOWN, UNKNOWN, Panels, data_uri

_MAP_POINTS = 600
_KEYED_CLASSES = 10


class Plots(Panels):
    """Pictures by their titles."""

    def scores(self, known: Array, unknown: Array | None, threshold: float) -> None:
        sides = [("known", known, KNOWN)]
        if unknown is not None:
            sides.append(("unknown", unknown, UNKNOWN))
        title = "Scores and the threshold"
        with self.panel(title, "score (higher is stranger)", "density") as panel:
            bins = np.histogram_bin_edges(np.concatenate([scores for _, scores, _ in sides]), 40)
            for name, scores, colour in sides:
                panel.hist(scores, bins, density=True, alpha=0.6, color=colour, label=name)
            panel.axvline(threshold, color="black", linestyle="--", label="threshold")
            panel.legend(frameon=False)

    def curves(self, known: Array, unknown: Array) -> None:
        truth, scores = np.arange(len(known) + len(unknown)) >= len(known), np.r_[known, unknown]
        with self.panel("ROC curve", "known inputs flagged", "unknown inputs caught") as panel:
            panel.plot(*roc_curve(truth, scores)[:2], color=KNOWN)
            panel.plot([0, 1], [0, 1], color="grey", linestyle=":")
        with self.panel("Precision and recall of unknowns", "recall", "precision") as panel:
            panel.plot(*precision_recall_curve(truth, scores)[1::-1], color=KNOWN)
            panel.set_ylim(0, 1.02)

    def rates(self, known: Array, unknown: Array | None) -> None:
        """From p-values."""
        rates = np.linspace(0, 0.25, 101)
        title = "What each false-alarm rate gives"
        with self.panel(title, "rate asked for", "share flagged") as panel:
            flagged = (known[:, None] <= rates).mean(axis=0)
            panel.plot(rates, flagged, color=KNOWN, label="false alarms")
            if unknown is not None:
                caught = (unknown[:, None] <= rates).mean(axis=0)
                panel.plot(rates, caught, color=UNKNOWN, label="unknowns caught")
            panel.plot(rates, rates, color="grey", linestyle=":", label="promised")
            panel.legend(frameon=False)

    def map(
        self, known: Array, classes: Array, names: Sequence[object], unknown: Array | None
    ) -> None:
        rng = np.random.default_rng(0)
        shown = rng.permutation(len(known))[:_MAP_POINTS]
        others = known[:0] if unknown is None else rng.permutation(unknown)[: _MAP_POINTS // 3]
        if len(rows := unit_length(np.vstack([known[shown], others]))) < 5:
            return
        tsne = TSNE(perplexity=min(30, len(rows) / 4), init="random", random_state=0)
        own, strange = np.split(tsne.fit_transform(rows), [len(shown)])
        with self.panel("Map (t-SNE), coloured by class", "", "") as panel:
            counts = Counter(classes[shown].tolist())
            keyed = [number for number, _ in counts.most_common(_KEYED_CLASSES) if number >= 0]
            if len(rest := own[~np.isin(classes[shown], keyed)]):
                label = "other classes" if keyed else "known"
                panel.scatter(*rest.T, color="#c9d0d9", s=9, label=label)
            for number in keyed:
                # A label that starts with an underscore would be left out of the key.
                label = f" {str(names[number])[:22]}"
                panel.scatter(*own[classes[shown] == number].T, s=9, label=label)
            if len(strange):
                crosses = {"color": "black", "marker": "x", "s": 12, "linewidths": 0.8}
                panel.scatter(*strange.T, label="unknown", **crosses)
            panel.legend(frameon=False, fontsize=7, loc="center left", bbox_to_anchor=(1, 0.5))
            panel.set(xticks=[], yticks=[])

    def filing(self, curve: list[list[float]], filed: float, misfiled: float | None) -> None:
        across, up = "share filed without review", "share of those that is wrong"
        with self.panel("Errors against the share filed", across, up) as panel:
            panel.plot(*np.transpose(curve), color=KNOWN, label="surest inputs first")
            panel.scatter([filed], [misfiled or 0], color=UNKNOWN, zorder=3, label="this detector")
            panel.legend(frameon=False)

    def gates(self, title: str, gates: Array) -> None:
        with self.panel(title, "head", "layer") as panel:
            layers, heads = gates.shape
            extent = 0.5, heads + 0.5, layers + 0.5, 0.5
            top = max(gates.max(), 1)
            image = panel.imshow(gates, vmin=0, vmax=top, cmap="Blues", extent=extent)
            panel.figure.colorbar(image, label="mean gate (1 is unmasked)")

    def p_values(self, p_values: Array) -> None:
        with self.panel("p-values: flat for known traffic", "p-value", "inputs") as panel:
            panel.hist(p_values, np.linspace(0, 1, 21), color=KNOWN)
            panel.axhline(len(p_values) / 20, color="black", linestyle="--")


def thumbnail(image: Image) -> str:
    small = image.copy()
    small.thumbnail((224, 224))
    small.save(file := io.BytesIO(), "PNG")
    return data_uri(file)
