"""What the manual shows. A line leaves surface.txt only with a step in CHANGELOG.md.

python -m tests.release.test_surface prints the present surface.
"""

import dataclasses
import inspect
import re
import shutil
import tempfile
from pathlib import Path

import typer

import noneof
from noneof import scorers, sklearn
from noneof.cli import app
from noneof.detector.config import settings
from noneof.detector.config.presets import PRESETS
from noneof.inputs.documents.settings import PageSettings
from noneof.scorers.registry import SCORERS
from noneof.study import design
from noneof.web.admission import Access
from noneof.web.app import create_app
from noneof.workspace.desk import Desk
from noneof.workspace.settings import WorkspaceSettings
from tests.release.make_detectors import SAVED, TEXTS

HERE = Path(__file__).parent


def arguments(name, function):
    yield f"{name}()"
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = position if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.description
        default = "" if each.default is each.empty else f" = {each.default!r}"
        yield from [f"{name}({place}: {each.name}{default})"] * (each.name != "self")


def python():
    for module in (noneof, scorers, sklearn):
        for name in module.__all__:
            thing, title = getattr(module, name), f"{module.__name__}.{name}"
            yield from [title] if thing is noneof.NoneofError else arguments(title, thing)
            ours = [base for base in getattr(thing, "__mro__", ()) if "noneof" in base.__module__]
            for member in {m for base in ours for m in vars(base) if not m.startswith("_")}:
                if inspect.isroutine(value := getattr(thing, member)):
                    yield from [] if "_request" in member else arguments(f"{title}.{member}", value)
                elif not dataclasses.is_dataclass(thing):
                    yield f"{title}.{member}"


def command_line():
    root = typer.main.get_command(app)
    for name, command in {"": root, **root.commands}.items():
        for option in command.params:
            for flag in (*option.opts, *option.secondary_opts):
                yield " ".join(["$ noneof", *name.split(), flag, *["(required)"] * option.required])


def toml():
    for model in {
        **vars(settings),
        **vars(design),
        "": WorkspaceSettings,
        "pages": PageSettings,
    }.values():
        if inspect.isclass(model) and issubclass(model, settings.Settings):
            for key, field in model.model_fields.items():
                yield f"setting {model.__name__}.{key}"
                for literal in re.findall(r"Literal\[(.*?)\]", str(field.annotation)):
                    yield from (
                        f"setting {model.__name__}.{key} = {v}" for v in literal.split(", ")
                    )
    names = {"preset": PRESETS, "scorer": SCORERS}
    names |= {"passes": settings.Passes.OPTIONS, "pooling": settings.Pooling.OPTIONS}
    yield from (f"{stage} {name}" for stage, known in names.items() for name in known)


def json_and_routes(folder):
    detector = noneof.Detector.load(SAVED / "format-1" / "text")
    workspace = noneof.Workspace(shutil.copytree(SAVED / "workspace-1", Path(folder, "w")))
    status, desk = workspace.status(), Desk(lambda: workspace._site.pipeline, list)
    results = {
        "summary": detector.summary(),
        "summary.views": detector.summary()["views"][0],
        "evaluate": detector.evaluate(TEXTS[:4], unknown=TEXTS[4:]),
        "monitor": detector.monitor(TEXTS),
        "status": status,
        "status.misfiled": status["misfiled"],
        **{
            f"status.{key}": status[key][0]
            for key in ("other_caps", "versions", "weeks", "classes")
        },
    }
    yield from (f"json {name}.{key}" for name, result in results.items() for key in result)
    schema = create_app(
        detector, Access(None, True, 1, 1, 1), desk, workspace, workspace._site
    ).openapi()
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            yield f"route {method} {path}"
            yield from (
                f"route {method} {path}?{p['name']}" for p in operation.get("parameters", ())
            )
    for name in (
        "Texts",
        "Verdicts",
        "ExplainedVerdict",
        "NewItems",
        "Items",
        "Item",
        "Answer",
        "Change",
    ):
        yield from (
            f"json {name}.{key}" for key in schema["components"]["schemas"][name]["properties"]
        )


def surface():
    with tempfile.TemporaryDirectory() as folder:
        return {*python(), *command_line(), *toml(), *json_and_routes(folder)}


def shown(lines):
    """Those whose last name stands in the code of the README or the manual."""
    pages = HERE.parents[1] / "README.md", *(HERE.parents[1] / "docs").glob("*.md")
    code = " ".join(
        re.findall(r"```.*?```|`.*?`", "".join(p.read_text("utf-8") for p in pages), re.S)
    )
    words = set(re.findall(r"[\w-]+", code))
    names = (
        re.findall(r"[\w-]+", re.sub(r" = .*\)$| \(required\)|\{.*?\}", "", line))[-1]
        for line in lines
    )
    return {line for line, name in zip(lines, names, strict=True) if name in words}


def as_required(line):
    """An argument that has become optional still serves those who give it."""
    return f"{line} (required)" if line.startswith("$") else re.sub(r" = .*\)$", ")", line)


def test_the_surface_changes_only_on_purpose():
    released, present = set((HERE / "surface.txt").read_text().splitlines()), surface()
    broken = released - present - set(map(as_required, present))
    assert broken == set(), "programs that use these would break"
    assert shown(present) - released == set(), "the manual shows these, so add them to surface.txt"


def test_the_manual_lists_the_public_names():
    manual = "".join(page.read_text("utf-8") for page in (HERE.parents[1] / "docs").glob("*.md"))
    members = *vars(noneof.Detector), *vars(noneof.Workspace)
    methods = [name for name in members if not name.startswith("_")]
    names = [*noneof.__all__, *scorers.__all__, *sklearn.__all__, *methods]
    assert [name for name in names if not re.search(rf"[`.]{name}[`(]", manual)] == []


if __name__ == "__main__":
    print("\n".join(sorted(shown(surface()))))
