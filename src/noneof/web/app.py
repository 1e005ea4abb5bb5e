"""The routes."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from noneof import __version__
from noneof.batch.request import Request as Options
from noneof.errors import AwayError, ConflictError, LedgerError, NoneofError, NoSuchItemError
from noneof.inputs.example import Example, as_text, text_example
from noneof.inputs.media import SUFFIXES
from noneof.inputs.sources import with_context
from noneof.verdict import Row
from noneof.web import browsing, items, managing, page, reviewing
from noneof.web.admission import Access, Admission, Uploads, overloaded
from noneof.web.batcher import Batcher, OverloadedError
from noneof.web.callers import MANAGERS, NO_CLERKS, PEOPLE, Asking
from noneof.web.metrics import Metrics
from noneof.web.schema import RESPONSES, FalseAlarm, Texts, Top
from noneof.web.uploads import stored
from noneof.workspace.cards import excerpt_of
from noneof.workspace.desk import Desk
from noneof.workspace.site import Site
from noneof.workspace.status import vital_signs

if TYPE_CHECKING:
    from noneof.detector.detector import Detector
    from noneof.workspace import Workspace

# How many plain texts a file, or an explanation, counts as in the queue.
_HEAVY = 32
_TEXT_BATCH = 1024
_FILE_BATCH = 16


def create_app(
    detector: "Detector",
    access: Access,
    desk: Desk | None = None,
    workspace: "Workspace | None" = None,
    site: Site | None = None,
) -> FastAPI:
    """A `desk` adds the review screen. A `workspace` judges by its cap, and its `site` adds all the rest."""
    service = _Service(detector, access, workspace, site)
    app = FastAPI(
        title="noneof",
        version=__version__,
        # The interactive docs load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _name_the_fault, NoneofError: _refuse},
    )
    app.state.uploads, app.state.take = Uploads(), service.take
    app.add_middleware(Admission, access=access, metrics=service.metrics, uploads=app.state.uploads)
    # `Admission` checks the key. This only tells OpenAPI about it.
    keyed = [Depends(HTTPBearer(auto_error=False))] if access.api_key else []
    app.post("/v1/predict", responses=RESPONSES, dependencies=keyed)(service.predict)
    app.post("/v1/predict/files", responses=RESPONSES, dependencies=keyed)(service.predict_files)
    app.get("/v1/detector", dependencies=keyed)(service.describe)
    app.get("/metrics", response_class=Response, dependencies=keyed + NO_CLERKS)(
        service.show_metrics
    )
    app.get("/healthz")(_health)
    if desk:
        app.include_router(reviewing.routes(desk), dependencies=PEOPLE)
    if desk and workspace and site:
        app.include_router(items.routes(workspace, desk, service.check_count), dependencies=keyed)
        app.include_router(browsing.routes(workspace, site, desk), dependencies=PEOPLE)
        app.include_router(managing.routes(workspace, site, desk), dependencies=MANAGERS)

    @app.get("/page/me", include_in_schema=False, dependencies=PEOPLE)
    async def me(caller: Asking) -> dict[str, Any]:
        manages = bool(site) and caller.role != "clerk"
        screens = {
            "review": desk,
            "items": site,
            "overview": manages,
            "classes": site,
            "settings": manages,
        }
        return {
            **vars(caller),
            "manages": manages,
            "screens": [*filter(screens.get, screens), "try"],
        }

    app.include_router(page.routes())
    return app


class _Service:
    def __init__(
        self,
        detector: "Detector",
        access: Access,
        workspace: "Workspace | None",
        site: Site | None,
    ) -> None:
        self._detector, self._summary = detector, detector.summary()
        self._access, self._workspace, self._site = access, workspace, site
        signs = partial(vital_signs, site) if site else dict[str, float]
        batch = _TEXT_BATCH if self._summary["kind"] == "text" else _FILE_BATCH
        self._batcher = Batcher(self._judge, access.max_queue, batch)
        self.metrics = Metrics(self._summary, lambda: self._batcher.queued, signs)

    def take(self, detector: "Detector") -> None:
        """A batch that is being judged ends with the detector that it began with."""
        summary, before = detector.summary(), self._summary
        # A workspace that starts from nothing learns only from its first inputs what it reads.
        if summary["kind"] != before["kind"] and not self._workspace:
            raise NoneofError(f"It reads {summary['kind']}, and this service {before['kind']}.")
        self._detector, self._summary = detector, summary
        if summary["fingerprint"] != before["fingerprint"]:
            self.metrics.follow(summary)

    async def predict(self, body: Texts) -> Response:
        """A verdict for each text, in order."""
        self.check_count(len(body.texts))
        examples = [text_example(str(n), text) for n, text in enumerate(body.texts, start=1)]
        examples = list(with_context(examples, body.context))
        options = Options(body.false_alarm, explain=body.explain, top=body.top)
        return JSONResponse({"verdicts": await self._rows(examples, options, 1)})

    async def predict_files(
        self,
        files: list[UploadFile],
        false_alarm: FalseAlarm | None = None,
        explain: bool = False,
        top: Top = 0,
    ) -> Response:
        """A verdict for each uploaded file, or for each mail, attachment or page that counts as an input."""
        self.check_count(len(files))
        with tempfile.TemporaryDirectory(prefix="noneof-") as folder:
            examples = await run_in_threadpool(stored, files, Path(folder))
            options = Options(false_alarm, explain=explain, top=top)
            rows = await self._rows(examples, options, _HEAVY)
        for row in rows:
            row["error"] = row["error"] and row["error"].replace(f"{folder}/", "upload ")
        return JSONResponse({"verdicts": rows})

    def describe(self) -> dict[str, Any]:
        """What the detector reads, its classes and its rate. `fingerprint` tells it from any other."""
        self._follow_the_workspace()
        keys = "kind", "classes", "false_alarm", "guarantee", "calibration_rows", "fingerprint"
        suffixes = sorted(SUFFIXES[self._summary["kind"]])
        uploads = {"suffixes": suffixes, "max_bytes": self._access.max_bytes}
        return {
            key: self._summary[key] for key in (*keys, "fields") if key in self._summary
        } | uploads

    async def show_metrics(self) -> Response:
        text = await run_in_threadpool(self.metrics.text)
        return Response(text, media_type="text/plain; version=0.0.4")

    def check_count(self, count: int) -> None:
        if count > (most := self._access.max_batch):
            fault = f"The request has {count:,} inputs. Send at most {most:,} at a time."
            raise HTTPException(413, fault)

    async def _rows(self, examples: list[Example], options: Options, cost: int) -> list[Row]:
        cost = _HEAVY if options.explain else cost
        try:
            rows = await self._batcher.submit(examples, options, cost)
        except OverloadedError:
            raise overloaded() from None
        self.metrics.count(rows)
        return rows

    def _follow_the_workspace(self) -> None:
        if self._workspace:
            self.take(self._workspace.detector)

    def _judge(self, examples: list[Example], options: Options) -> list[list[Row]]:
        """Ids repeat across requests, so for this while each example goes by its position."""
        self._follow_the_workspace()
        names = options.fields(self._summary)
        numbered = [replace(example, id=str(n)) for n, example in enumerate(examples)]
        rows: list[list[Row]] = [[] for _ in examples]
        for row in options.rows(self._detector, numbered):
            for near in row.get("neighbours", ()):
                if self._site and not near["text"]:  # Only the ledger has the texts of items.
                    near["text"] = excerpt_of(self._site.pipeline, near["id"])
            position, mark, inside = row["id"].partition("#")
            own_id = examples[int(position)].id + mark + inside
            rows[int(position)].append({name: row[name] for name in names} | {"id": own_id})
        return rows


async def _health() -> dict[str, str]:
    return {"status": "ok"}


async def _name_the_fault(_: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    hint = ' Send JSON such as {"texts": ["..."]}, as application/json.' * (len(fault["loc"]) == 1)
    return JSONResponse({"detail": as_text(f"{place[:200]}: {fault['msg']}.{hint}")}, 422)


async def _refuse(_: Request, error: NoneofError) -> Response:
    status = {NoSuchItemError: 404, ConflictError: 409, AwayError: 503, LedgerError: 507}.get(
        type(error), 422
    )
    return JSONResponse({"detail": as_text(str(error))}, status)
