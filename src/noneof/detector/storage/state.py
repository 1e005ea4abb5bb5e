"""A fitted detector to files, and back. docs/formats.md describes them."""

import errno
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from noneof import __version__
from noneof.detector.calibration.error_cap import ErrorCap
from noneof.detector.config.settings import Config
from noneof.detector.encoding.passes import Pass
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.detector.encoding.vectors import VectorEncoder
from noneof.detector.evidence.evidence import Evidence, Sample
from noneof.detector.evidence.origins import Origins
from noneof.detector.evidence.tags import TaggedRows
from noneof.detector.model.state import State, Tags
from noneof.detector.model.tagger import Tagger
from noneof.detector.pooling.extractor import Extractor
from noneof.detector.pooling.view import MaskMerging, OpenView
from noneof.detector.storage import arrays
from noneof.detector.storage import folder as saved_folder
from noneof.detector.storage.migration import OlderText, Saved, migrate
from noneof.errors import NoneofError, log, require_torch
from noneof.inputs.example import ColumnNames
from noneof.inputs.fields import LABEL
from noneof.support.cache import Cache

_MODEL = "guard.safetensors"
_ROWS = "rows.safetensors"
_EXCERPTS = "examples.json"


@dataclass(frozen=True)
class Runtime:
    """Choices that belong to this run, and are never saved."""

    device: str
    cache: Cache
    password: str | None


def save(state: State, folder: Path) -> None:
    def fill(place: Path) -> dict[str, Any]:
        try:
            return _write(state, place)
        except SafetensorError as error:
            raise OSError(errno.EIO, str(error)) from error

    saved_folder.write(folder, fill)


def load(folder: Path, runtime: Runtime) -> State:
    folder, manifest = saved_folder.read(folder)
    try:
        excerpts = json.loads((folder / _EXCERPTS).read_bytes())
        saved = Saved(manifest, arrays.read(folder / _MODEL), arrays.read(folder / _ROWS), excerpts)
        migrate(saved)
        return _restore(saved, folder, runtime)
    except NoneofError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise NoneofError(
            f"{folder} was saved by noneof {manifest.get('noneof')}, and noneof {__version__} cannot "
            f"read it ({type(error).__name__}). Upgrade noneof, or refit the detector."
        ) from error


def _write(state: State, folder: Path) -> dict[str, Any]:
    views = state.extractor.views
    encoders = dict.fromkeys(view.encoder for view in views)
    names = {encoder: f"model-{n}" if n > 1 else "model" for n, encoder in enumerate(encoders, 1)}
    for encoder, name in names.items():
        encoder.save(folder / name)
    learned, rows, notes = _of_field(state)
    further, tags = [], []
    for number, each in enumerate(state.further):
        own_learned, own_rows, own_notes = _of_field(each)
        learned |= arrays.prefixed(f"field.{number}", own_learned)
        rows |= arrays.prefixed(f"field.{number}", own_rows)
        rate = each.config.model_dump(include={"false_alarm", "guarantee", "unknown_label"})
        further.append({"classes": each.classes, "notes": own_notes, "config": rate})
    for number, own in enumerate(state.tags):
        tagger, tagged = own.tagger, own.evidence
        marks = {"marks": tagged.marks, "origins": tagged.origins.table}
        learned |= arrays.prefixed(
            f"tags.{number}", arrays.of_ridges(tagger.ridges) | {"weights": tagger.weights}
        )
        rows |= arrays.prefixed(f"tags.{number}", arrays.of_rows(tagged.rows) | marks)
        tags.append({"field": own.field, "names": tagged.names})
    arrays.write(learned, folder / _MODEL)
    arrays.write(rows, folder / _ROWS)
    (folder / _EXCERPTS).write_text(json.dumps(state.evidence.rows.excerpts), "utf-8")
    return {
        "noneof": __version__,
        "kind": state.kind,
        "classes": state.classes,
        "config": state.config.model_dump(mode="json"),
        "routes": [
            {"encoder": names[view.encoder], "passes": [each.to_json() for each in view.passes]}
            for view in views
        ],
        "notes": notes
        | {
            "passes": [asdict(view.merging) if view.merging else {} for view in views],
            "older_ways": getattr(state.config.text, "older_ways", ()),
            "columns": state.columns._asdict(),
        },
        "further": further,
        "tags": tags,
    }


def _of_field(state: State) -> tuple[arrays.Named, arrays.Named, dict[str, Any]]:
    """One field's model, its rows, and its notes."""
    evidence, model, sample = state.evidence, state.model, state.evidence.sample
    rows = arrays.of_rows(evidence.rows) | {"origins": evidence.origins.table}
    for name, further in {
        "calibration_set": evidence.calibration,
        "traffic": evidence.traffic,
        "sample": sample.rows if sample else None,
        "names": evidence.names,
        "pile": evidence.pile,
    }.items():
        rows |= {} if further is None else arrays.prefixed(name, arrays.of_rows(further))
    notes = {
        "field": state.field,
        "first_classes": evidence.first_classes,
        "former_names": evidence.former_names,
        "languages": evidence.languages,
        "recalibrated": evidence.recalibrated,
        "sample": sample and {k: v for k, v in vars(sample).items() if k != "rows"},
        "error_cap": model.error_cap and asdict(model.error_cap),
        "figures": model.figures,
    }
    return arrays.of_model(model), rows, notes


def _restore(saved: Saved, folder: Path, runtime: Runtime) -> State:
    manifest, notes = saved.manifest, saved.manifest["notes"]
    config, kind = Config.model_validate(manifest["config"]), manifest["kind"]
    if ways := notes["older_ways"]:
        text = OlderText(**config.text.model_dump(), older_ways=ways)
        config = config.model_copy(update={"text": text})
    if kind in ("pictures", "speech"):
        require_torch(f"A detector of {kind}")
    views = _open_views(manifest, folder, config, runtime.device)
    extractor = Extractor.of(views, kind, config, runtime.cache, runtime.password)
    named = {k: tuple(v) if isinstance(v, list) else v for k, v in notes["columns"].items()}
    columns, further, tags = ColumnNames(**named), [], []  # type: ignore[arg-type]
    for number, own in enumerate(manifest.get("further", ())):
        parts = (arrays.under(f"field.{number}", each) for each in (saved.model, saved.rows))
        own_config = config.model_copy(update=own["config"])
        further.append(
            _to_field(Saved(own, next(parts), next(parts), []), own_config, extractor, columns)
        )
    for number, own in enumerate(manifest.get("tags", ())):
        learned, rows = (arrays.under(f"tags.{number}", each) for each in (saved.model, saved.rows))
        tagged = TaggedRows(
            own["names"], arrays.to_rows(rows, config), rows["marks"], Origins(rows["origins"])
        )
        tags.append(
            Tags(own["field"], tagged, Tagger(arrays.to_ridges(learned), learned["weights"]))
        )
    return replace(
        _to_field(saved, config, extractor, columns), further=tuple(further), tags=tuple(tags)
    )


def _to_field(saved: Saved, config: Config, extractor: Extractor, columns: ColumnNames) -> State:
    manifest, notes = saved.manifest, saved.manifest["notes"]
    calibration, traffic, sample, names, pile = (
        arrays.to_rows(own, config) if (own := arrays.under(name, saved.rows)) else None
        for name in ("calibration_set", "traffic", "sample", "names", "pile")
    )
    evidence = Evidence(
        extractor,
        config.seed,
        manifest["classes"],
        notes["first_classes"],
        arrays.to_rows(saved.rows, config, saved.excerpts),
        calibration,
        notes["recalibrated"],
        traffic,
        None if sample is None else Sample(sample, **notes["sample"]),
        Origins(saved.rows["origins"]),
        notes["former_names"],
        notes["languages"],
        names,
        pile,
    )
    cap = notes["error_cap"] and ErrorCap(**notes["error_cap"])
    model = arrays.to_model(saved.model, extractor, config)
    model = replace(model, error_cap=cap, figures=notes["figures"])
    return State(config, evidence, model, columns, notes.get("field", LABEL))


def _open_views(
    manifest: dict[str, Any], folder: Path, config: Config, device: str
) -> list[OpenView]:
    encoders: dict[str, TransformerEncoder] = {}
    for name in dict.fromkeys(saved["encoder"] for saved in manifest["routes"]):
        if manifest["kind"] == "vectors":
            encoders[name] = VectorEncoder({}, config)
            continue
        if f"{name}/encoder.json" not in manifest["files"]:
            raise NoneofError(f"{folder} names a model outside itself, {name!r}. Refit it.")
        encoders[name] = TransformerEncoder.load(folder / name, config, device)
    if config.runtime == "onnx" and any(each.runtime == "pytorch" for each in encoders.values()):
        log.info("This detector runs on PyTorch, not on ONNX Runtime.")
    views, mergings = [], manifest["notes"]["passes"]
    for settings, route, noted in zip(config.views, manifest["routes"], mergings, strict=True):
        passes = tuple(map(Pass.from_json, route["passes"]))
        merging = MaskMerging(**noted) if noted else None
        views.append(OpenView(settings, encoders[route["encoder"]], passes, merging))
    return views
