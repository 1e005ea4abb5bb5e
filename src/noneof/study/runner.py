"""Runs a study's cells. Each is a `fit` and an `evaluate`; the cache shares their encodings."""

import json
from pathlib import Path
from typing import Any

from noneof.detector.backend import Backend
from noneof.detector.detector import Detector
from noneof.detector.encoding.model_files import find_model
from noneof.detector.insight import geometry
from noneof.errors import NoneofError, log
from noneof.scorers import metrics
from noneof.study.cost import Cost, estimate
from noneof.study.data import Draw, draw, load_corpora
from noneof.study.design import Cell, Method, cells_of, read_study
from noneof.study.figures import write_figures
from noneof.study.tables import Result, write_tables
from noneof.support.cache import Cache, digest
from noneof.support.output import check_parent

LENGTH = Method("length alone", {}, "length alone")
_REPORTED = (*metrics.SEPARATION, "accuracy", "false_alarms", "unknowns_caught", "macro_f1")


class Runner:
    """Making one checks the whole config and all its data, and writes nothing."""

    def __init__(self, config: Path, out: Path, profile: str | None, data: Path | None) -> None:
        study = read_study(config, profile)
        self.study = study = study.model_copy(update={"root": str(data)}) if data else study
        self.cells, self._out = cells_of(study), out
        corpora = load_corpora(study)
        self._draws = {
            (t, seed): draw(study, corpora, t, seed) for t in study.tasks for seed in study.seeds
        }
        self._contents = {key: rows.content_key() for key, rows in self._draws.items()}
        groups = geometry.GEOMETRY, geometry.SHARES
        self._extras = [group for group in groups if set(group) & set(study.measures)]
        check_parent(out / "cells")
        if out.exists() and not (out / "cells").is_dir() and (out.is_file() or any(out.iterdir())):
            raise NoneofError(f"{out} holds files that are not a study's. Choose a new folder.")

    @property
    def remaining(self) -> list[Cell]:
        return [cell for cell in self.cells if not self._file(cell).exists()]

    def cost(self) -> Cost:
        return estimate(self.remaining, self._draws)

    def run(self, device: str) -> None:
        remaining, room = self.remaining, 1.5 * self.cost().cache_bytes
        for name in {view.model for cell in remaining for view in cell.config.views}:
            find_model(name)
        (self._out / "cells").mkdir(parents=True, exist_ok=True)
        for number, cell in enumerate(remaining, start=1):
            title = f"{cell.task}, seed {cell.seed}: {cell.method.name}"
            log.info(f"[{number}/{len(remaining)}] {title}")
            detector = Detector(**cell.settings, device=device, cache=Cache(at_least=room))
            measured = self._measure(detector, self._draws[cell.task, cell.seed])
            (partial := self._file(cell).with_suffix(".partial")).write_text(json.dumps(measured))
            partial.replace(self._file(cell))
        results = self._results()
        write_tables(self.study, results, self._out)
        write_figures(self.study, results, self._out)

    def _measure(self, detector: Detector, rows: Draw) -> dict[str, Any]:
        extras = [name for group in self._extras for name in group]
        found = Backend(detector.fit(rows.train)).study(rows.known, rows.unknown, extras)
        values = {name: found[name] for name in (*_REPORTED, *extras) if name in found}
        return {"values": values, "length": found["length"], "fit": detector.summary()}

    def _results(self) -> list[Result]:
        results = []
        lengths: dict[tuple[str, int], dict[str, float | None]] = {}
        for cell in self.cells:
            saved = json.loads(self._file(cell).read_text())
            results.append(Result(cell.task, cell.method, cell.seed, saved["values"]))
            lengths.setdefault((cell.task, cell.seed), saved["length"])
        return results + [Result(task, LENGTH, seed, own) for (task, seed), own in lengths.items()]

    def _file(self, cell: Cell) -> Path:
        """Named by all that decides the result, so a changed config reruns only what changed."""
        settings = cell.config.model_dump(mode="json")
        key = digest(settings, self._contents[cell.task, cell.seed], self._extras)
        return self._out / "cells" / f"{key[:24]}.json"
