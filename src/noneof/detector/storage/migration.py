"""Brings what an older release saved up to the present format, in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from noneof.detector.config.settings import Text
from noneof.detector.evidence.origins import FIELDS
from noneof.detector.evidence.rows import OTHER, TRAINING, EarlierVerdicts, name_hash
from noneof.detector.storage.arrays import Named, of_record, prefixed
from noneof.errors import log

_FURTHER_TABLES = ("calibration_set.", "traffic.", "sample.")


@dataclass
class Saved:
    """The content of a saved folder, but for its models."""

    manifest: dict[str, Any]
    model: Named
    rows: Named
    excerpts: list[list[str | None]]


class OlderText(Text):
    """Goes on reading texts as the release that fitted the detector did."""

    older_ways: tuple[str, ...]

    @property
    def cautious(self) -> bool:
        return "bold cleaning" not in self.older_ways

    @property
    def raw_mail(self) -> bool:
        return "raw mail" in self.older_ways


def migrate(saved: Saved) -> None:
    if saved.manifest["format"] < 2:
        _from_format_1(saved)
    if saved.manifest["format"] < 3:
        saved.manifest["config"]["words"] = False
        saved.manifest["config"]["text"]["cautious"] = False
        _rows_from_format_2(saved)
        _notes_from_format_2(saved)
    if saved.manifest["format"] < 4:
        text = saved.manifest["config"]["text"]
        ways = {"bold cleaning": not text.pop("cautious"), "raw mail": text.pop("raw_mail", False)}
        saved.manifest["notes"]["older_ways"] = [way for way in ways if ways[way]]
        saved.manifest["config"].setdefault("nested", False)


def _from_format_1(saved: Saved) -> None:
    manifest, rows, count = saved.manifest, saved.rows, len(saved.rows["classes"])
    rows["hashes"] = np.column_stack([rows["hashes"], np.zeros(count, dtype=np.uint64)])
    rows["corrected"] = np.zeros(count, dtype=bool)
    rows["imageless"] = np.zeros(count, dtype=bool)
    # It goes on reading as it did: every page of a scan, and mail raw if it may have learned it so.
    learned_mail = any(str(name).lower().endswith(".eml") for name, _ in saved.excerpts)
    manifest["config"]["text"]["raw_mail"] = learned_mail or not saved.excerpts
    if manifest["kind"] == "documents":
        manifest["config"]["documents"]["tidy"] = False
    absent = dict.fromkeys(("marked_unknown", "families", "adapted", "accuracy", "error_cap"))
    sizes = {"weighed_on": count, "first_classes": len(manifest["classes"])}
    plain = {"recalibrated": False, "columns": {"more_text": []}}
    manifest["notes"] = absent | sizes | plain | manifest["notes"]
    # A user's own calibration set stood after the training rows. A drawn one is spread among them.
    training = int(np.sum(rows["folds"] == TRAINING))
    comes_last = 0 < training < count and (rows["folds"][:training] == TRAINING).all()
    if manifest["calibration"] == "split" and comes_last and not manifest["notes"]["recalibrated"]:
        pages = int(rows["pages"][:training].sum())
        ends = {name: pages if name.startswith("features.") else training for name in rows}
        own = {name: rows[name][end:] for name, end in ends.items()}
        saved.rows = {name: rows[name][:end] for name, end in ends.items()}
        saved.rows |= prefixed("calibration_set", own)
        saved.excerpts = saved.excerpts[:training]


def _rows_from_format_2(saved: Saved) -> None:
    rows, origins = saved.rows, []
    for table in ("", *(name for name in _FURTHER_TABLES if f"{name}classes" in rows)):
        count, (content, group, _) = len(rows[f"{table}classes"]), rows[f"{table}hashes"].T
        # Under CV+ every fair row has a fold. Under a split, only a corrected row can be told.
        suspect = rows[f"{table}corrected"] | (saved.manifest["calibration"] == "cv+")
        rows[f"{table}picked"] = suspect & (rows[f"{table}folds"] == TRAINING)
        rows[f"{table}families"] = np.arange(count)
        rows |= of_record(f"{table}earlier", EarlierVerdicts.none(count))
        names = {"group": group}
        if not table and saved.excerpts:
            names["id"] = np.array([name_hash(id) for id, _ in saved.excerpts], dtype=np.uint64)
        hashes = [names.get(field, np.zeros_like(content)) for field in FIELDS]
        origins.append(np.column_stack([*hashes, content]))
    rows["origins"] = np.vstack(origins)


def _notes_from_format_2(saved: Saved) -> None:
    notes, rows, expected = saved.manifest["notes"], saved.rows, saved.model.pop("expected")
    auroc, caught = expected.mean(axis=0).tolist() if len(expected) else (0.0, 0.0)
    saved.model |= {
        "weighing.rows": np.array(notes["weighed_on"]),
        "weighing.classes": np.array(len(np.setdiff1d(rows["classes"], [OTHER]))),
        "weighing.aurocs": expected[:, 0],
        "weighing.rates": np.array([saved.manifest["config"]["false_alarm"]]),
        "weighing.caught": np.array([caught]),
        "weighing.known_cues": np.empty((0, 3)),
        "weighing.unknown_cues": np.empty((0, 3)),
        "left_out.accuracy": np.array(notes["accuracy"], dtype=float),
        "left_out.best_logits": np.empty(0),
    }
    figures = {name: notes[name] for name in ("marked_unknown", "adapted", "families", "accuracy")}
    figures["expected"] = {"auroc": auroc, "unknowns_caught": caught} if len(expected) else None
    notes |= {"former_names": {}, "languages": [], "figures": figures | {"max_error": None}}
    if cap := notes["error_cap"]:
        asked = {name: cap.pop(name) for name in ("overall", "by_class", "guarantee")}
        notes["sample"] = asked | {"labels": notes["sample_labels"]}
        corrected = rows["hashes"][rows["corrected"], 0]
        learned = int(np.isin(rows["sample.hashes"][:, 0], corrected).sum())
        notes["figures"]["max_error"] = asked | {"filed": cap.pop("filed"), "learned_rows": learned}
        if learned:
            log.warning(
                f"The cap on errors may not hold: an older noneof learned {learned:,} mistake(s) of "
                "its sample, and then left them out. Repeat `noneof calibrate --max-error` on fresh rows."
            )
