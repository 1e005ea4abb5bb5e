"""The model and the rows as named arrays, and the safetensors files that hold those.

`guard.safetensors` has, for each fold F and view V, `fusion.F.centres`, `.spreads`, `.weights`,
`.V.scorer.*`, `.V.head.*`, `.terms.*` and `held_out.F`. Beside them stand `classifier.*` (or an older
detector's `head.*`), `left_out.*`, `risk.*`, `weighing.*`, and corrections in `memory.*`. For
documents it has `first_pages.*`, and under `by_words.` the model for files without an image.

`rows.safetensors` has the labelled rows' `classes`, `groups`, `families`, `folds` (-1 only trains),
`picked`, `corrected`, `imageless`, `hashes`, `pages`, `features.V.*` and hashed `words`, and in
`earlier.*` their verdicts before they were learned. The same stand under `calibration_set.`,
`traffic.`, `sample.` for a cap, and `names.` and `pile.` for a start without labels. `origins` holds
hashes of the ids and groups under which rows came, and `context` those of the rows' contexts.

Both files have each further field under `field.N.`. A field of tags stands under `tags.N.`, with its
ridges and `weights` in the first file, and its rows and their `marks` in the second.
"""

import json
from collections.abc import Callable, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import TypeVar

import numpy as np
import safetensors.numpy

from noneof.detector.config.settings import Config
from noneof.detector.evidence.rows import EarlierVerdicts, Hashes, Rows
from noneof.detector.model.calibrator import Calibrator
from noneof.detector.model.classifier import Classifier, ContextRidge, Ridge, VectorRidge, WordRidge
from noneof.detector.model.first_pages import FirstPages
from noneof.detector.model.fusion import Fusion
from noneof.detector.model.linear_head import LinearHead
from noneof.detector.model.memory import Memory
from noneof.detector.model.model import ByWords, LeftOut, Model, Weighing
from noneof.detector.model.risk import Risk
from noneof.detector.model.terms import Term
from noneof.detector.pooling.extractor import Extractor
from noneof.detector.pooling.features import TEXT_FILE, Features, ViewFeatures
from noneof.scorers import registry
from noneof.support.arrays import Array, flattened, unflattened
from noneof.support.machine import CAN_REPLACE_MAPPED_FILES
from noneof.support.records import Reading

Named = dict[str, Array]
Record = TypeVar("Record")
_COLUMNS = ("classes", "groups", "families", "folds", "picked", "corrected", "imageless")


def write(arrays: Named, path: Path) -> None:
    in_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    safetensors.numpy.save_file(in_order, path)


def read(path: Path) -> Named:
    """As views of a memory map, which processes share and pay for only in use."""
    if not CAN_REPLACE_MAPPED_FILES:
        return safetensors.numpy.load(path.read_bytes())
    content = np.memmap(path, dtype=np.uint8, mode="c").view(np.ndarray)
    start = 8 + int(content[:8].view("<u8")[0])
    arrays = {}
    for name, entry in json.loads(content[8:start].tobytes()).items():
        code, (first, last) = entry["dtype"], entry["data_offsets"]
        dtype = "?" if code == "BOOL" else f"<{code[0].lower()}{int(code[1:]) // 8}"
        arrays[name] = content[start + first : start + last].view(dtype).reshape(entry["shape"])
    return arrays


def prefixed(prefix: str, arrays: Named) -> Named:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Named) -> Named:
    """The arrays that `prefixed` put under a prefix."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def of_record(prefix: str, record: object) -> Named:
    """The arrays of a dataclass, which may be None, as may its fields."""
    names = getattr(record, "__dataclass_fields__", ())
    arrays = {name: getattr(record, name) for name in names}
    return prefixed(prefix, {name: array for name, array in arrays.items() if array is not None})


def to_record(kind: Callable[..., Record], prefix: str, arrays: Named) -> Record | None:
    own = under(prefix, arrays)
    return kind(**own) if own else None


def of_model(model: Model) -> Named:
    arrays = of_calibrator(model.calibrator) | of_record("weighing", model.weighing)
    arrays |= _of_classifier(model.classifier) | of_record("left_out", model.left_out)
    arrays |= of_record("memory", model.memory) | of_record("risk", model.risk)
    arrays |= of_record("first_pages", model.first_pages)
    return arrays | (prefixed("by_words", of_model(model.by_words.model)) if model.by_words else {})


def to_model(arrays: Named, extractor: Extractor, config: Config) -> Model:
    by_words = None
    if words := under("by_words", arrays):
        by_words = ByWords(extractor.word_columns, to_model(words, extractor.by_words(), config))
    return Model(
        to_calibrator(arrays, extractor.settings(config)),
        Weighing(**under("weighing", arrays)),
        _to_classifier(arrays),
        LeftOut(**under("left_out", arrays)),
        to_record(Memory, "memory", arrays),
        to_record(Risk, "risk", arrays),
        by_words,
        to_record(FirstPages, "first_pages", arrays),
    )


def _of_classifier(classifier: Classifier | LinearHead | None) -> Named:
    if not isinstance(classifier, Classifier):
        return of_record("head", classifier)
    arrays = {"classifier.mix": classifier.mix, "classifier.sureness": classifier.sureness}
    return arrays | prefixed("classifier", of_ridges(classifier.ridges))


def _to_classifier(arrays: Named) -> Classifier | LinearHead | None:
    if (mix := arrays.get("classifier.mix")) is None:
        return to_record(LinearHead, "head", arrays)
    return Classifier(to_ridges(under("classifier", arrays)), mix, arrays["classifier.sureness"])


def of_ridges(ridges: Sequence[Ridge]) -> Named:
    return {k: v for n, ridge in enumerate(ridges) for k, v in of_record(str(n), ridge).items()}


def to_ridges(arrays: Named) -> list[Ridge]:
    saved = takewhile(bool, (under(str(number), arrays) for number in count()))
    return [
        (WordRidge if "idf" in own else ContextRidge if "owners" in own else VectorRidge)(**own)
        for own in saved
    ]


def of_calibrator(calibrator: Calibrator) -> Named:
    arrays = {f"held_out.{fold}": scores for fold, scores in enumerate(calibrator.held_out)}
    for fold, fusion in enumerate(calibrator.fusions):
        own = {"centres": fusion.centres, "spreads": fusion.spreads, "weights": fusion.weights}
        for number, view in enumerate(fusion.views):
            own |= prefixed(f"{number}.scorer", registry.learned(view.scorer))
            own |= of_record(f"{number}.head", view.linear_head)
        for name, term in fusion.terms.items():
            own |= of_record(f"terms.{name}", term)
        arrays |= prefixed(f"fusion.{fold}", own)
    return arrays


def to_calibrator(arrays: Named, config: Config) -> Calibrator:
    folds = {name.partition(".")[0] for name in under("fusion", arrays)}
    fusions = [Fusion(config) for _ in folds]
    for fold, fusion in enumerate(fusions):
        own = under(f"fusion.{fold}", arrays)
        fusion.centres, fusion.spreads = own["centres"], own["spreads"]
        fusion.weights = own["weights"]
        for number, view in enumerate(fusion.views):
            registry.restore(view.scorer, under(f"{number}.scorer", own))
            view.linear_head = to_record(LinearHead, f"{number}.head", own)
        for name in ("other", "traffic"):
            if term := under(f"terms.{name}", own):
                fusion.terms[name] = Term(**term)
    held_out = under("held_out", arrays)
    return Calibrator(fusions, [held_out[str(fold)] for fold in range(len(held_out))])


def of_rows(rows: Rows) -> Named:
    features, hashes = rows.features, rows.hashes
    arrays = {name: getattr(rows, name) for name in _COLUMNS} | of_record("earlier", rows.earlier)
    arrays["hashes"] = np.column_stack([hashes.content, hashes.group, hashes.template])
    arrays["pages"] = features.counts
    for number, view in enumerate(features.views):
        arrays |= of_record(f"features.{number}", view)
    for name, ragged in {"words": features.words, "context": features.context}.items():
        arrays |= {} if ragged is None else flattened(name, ragged)
    if features.logits is not None:
        arrays["features.logits"] = features.logits
    return arrays


def to_rows(arrays: Named, config: Config, excerpts: Sequence[Sequence[str | None]] = ()) -> Rows:
    kinds = list(zip(arrays["pages"].tolist(), arrays["imageless"].tolist(), strict=True))
    readings = {kind: _reading(*kind) for kind in set(kinds)}
    views = [ViewFeatures(**under(f"features.{n}", arrays)) for n in range(len(config.views))]
    logits, words = arrays.get("features.logits"), unflattened("words", arrays)
    return Rows(
        Features(
            [readings[kind] for kind in kinds],
            tuple(views),
            logits,
            words,
            unflattened("context", arrays),
        ),
        excerpts,
        hashes=Hashes(*arrays["hashes"].T),
        earlier=EarlierVerdicts(**under("earlier", arrays)),
        **{name: arrays[name] for name in _COLUMNS},
    )


def _reading(pages: int, imageless: bool) -> Reading:
    return Reading(pages=tuple(range(1, pages + 1)), text_source=TEXT_FILE if imageless else None)
