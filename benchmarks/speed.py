"""Speed and memory, each beside its baseline in the same run: `make bench`.

python -m benchmarks.speed FOLDER [MEASURE ...]
"""

import json
import logging
import random
import resource
import subprocess
import sys
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pypdfium2
import torch
import transformers as hf

from benchmarks.suites import rows
from benchmarks.tickets import parted, plain_peer
from noneof import Detector
from noneof.detector.config.models import TEXT_MODEL, VISION_MODEL
from noneof.detector.encoding.passes import PLAIN
from noneof.support.records import Reading

FOLDER = Path(sys.argv[1])
NONEOF = sys.executable, "-m", "noneof", "--quiet"
MINIMAL_SCRIPT = f"""
import torch, transformers as hf
tokenizer = hf.AutoTokenizer.from_pretrained("{TEXT_MODEL}", local_files_only=True)
model = hf.AutoModel.from_pretrained("{TEXT_MODEL}", local_files_only=True)
with torch.inference_mode():
    model(**tokenizer("what is my balance", return_tensors="pt"))
"""


def race(*works, repeats=3) -> list[float]:
    """The least seconds of each, taking turns."""
    times = np.empty((repeats, len(works)))
    for turn, number in np.ndindex(times.shape):
        time.sleep(0.2)  # Lets the last runner's threads stop spinning.
        start = time.perf_counter()
        works[number]()
        times[turn, number] = time.perf_counter() - start
    return times.min(axis=0).tolist()


def process(*command) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of the process and its children together."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            sizes = subprocess.run(
                ["ps", "-o", "rss=", "-p", str(child.pid), "--ppid", str(child.pid)],
                capture_output=True,
            ).stdout
            peak = max(peak, sum(map(int, sizes.split())))
            time.sleep(0.2)
    assert child.returncode == 0
    return time.perf_counter() - start, peak / 1000


def saved(name: str, examples, **settings) -> Path:
    if not (FOLDER / name).exists():
        Detector(**settings).fit(examples).save(FOLDER / name)
    return FOLDER / name


def clinc() -> Path:
    return saved("clinc", rows("clinc150/train"))


def sample(name: str, count: int):
    return random.Random(0).sample(rows(name), count)


@cache
def plain():
    return hf.AutoTokenizer.from_pretrained(TEXT_MODEL), hf.AutoModel.from_pretrained(TEXT_MODEL)


@torch.inference_mode()
def transformers_alone(texts: list[str]) -> None:
    (tokenizer, model), ordered = plain(), sorted(texts, key=len)
    for start in range(0, len(ordered), 32):
        model(**tokenizer(ordered[start : start + 32], padding=True, return_tensors="pt"))


def texts() -> None:
    tokenizer, short = plain()[0], [row.text for row in sample("clinc150/test", 2048)]
    ids = [
        tokens
        for tokens in tokenizer(
            [row.text for row in rows("imdb/test")[:400]], add_special_tokens=False
        )["input_ids"]
        if len(tokens) > 254
    ]
    long = tokenizer.batch_decode([tokens[:252] for tokens in ids[:64]])
    exact = saved("float32", rows("clinc150/train"), precision="float32")
    ours, unrounded = Detector.load(clinc()), Detector.load(exact)
    for name, batch in (("short texts", short), ("256-token texts", long)):
        base, mine, slow = race(
            *(partial(f, batch) for f in (transformers_alone, ours.predict, unrounded.predict))
        )
        print(
            f"{name} a second: {len(batch) / mine:.0f} against {len(batch) / base:.0f}, "
            f"{base / mine:.2f}x; in float32 {base / slow:.2f}x"
        )


def peers() -> None:
    """fastembed's bare encoder at its fastest setting, and noneof's, and noneof's whole `predict`."""
    short, ours = [row.text for row in sample("clinc150/test", 2048)], Detector.load(clinc())
    (file := FOLDER / "texts.json").write_text(json.dumps(short))
    model = ours._state.extractor.views[0].encoder.transformers["text"]
    works = {
        "noneof's predict": partial(ours.predict, short),
        "noneof's encoder": lambda: model.encode(model.preprocess(short), PLAIN),
    }

    def ask(peer: subprocess.Popen) -> None:
        print(file=peer.stdin, flush=True)
        float(peer.stdout.readline())

    program = ".venv-fastembed/bin/python", "-P", "benchmarks/bare_encoder.py"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*program, file, FOLDER / "fastembed"], **pipes) as peer:
        works[f"fastembed ({peer.stdout.readline().strip()})"] = partial(ask, peer)
        seconds = np.transpose([race(*works.values(), repeats=1) for _ in range(15)])
    for name, taken in zip(works, seconds, strict=True):
        low, middle, high = np.quantile(taken / seconds[0], [0.25, 0.5, 0.75])
        print(
            f"{name}: {len(short) / np.median(taken):.0f} a second; "
            f"predict is {middle:.2f}x (quartiles {low:.2f} and {high:.2f})"
        )


def tickets() -> None:
    for suite in ("bugs", "complaints"):
        train, test = parted(suite, validation=False)
        ours, asked = Detector.load(saved(suite, train)), [row.text for row in test[:400]]
        peer = plain_peer().fit([row.text for row in train], [row.label for row in train])
        base, mine = race(partial(peer.predict, asked), partial(ours.predict, asked))
        print(f"{suite} a second: {len(asked) / mine:.0f} against {len(asked) / base:.0f}")


def one() -> None:
    """The median of paired rounds, since this ratio moves most with the machine's load."""
    ours, short = Detector.load(clinc()), [row.text for row in sample("clinc150/test", 1000)]
    rounds = [
        race(
            *(
                lambda f=f, at=at: [f([t]) for t in short[at : at + 50]]
                for f in (transformers_alone, ours.predict)
            ),
            repeats=2,
        )
        for at in range(0, 600, 50)
    ]
    base, mine = 20 * np.transpose(rounds)
    low, middle, high = np.quantile(base / mine, [0, 0.5, 1])
    print(
        f"one text, warm: {np.median(mine):.1f} ms against {np.median(base):.1f}, "
        f"{middle:.2f}x ({low:.2f} to {high:.2f})"
    )


def start() -> None:
    commands = (
        [sys.executable, "-c", MINIMAL_SCRIPT],
        [*NONEOF, "predict", clinc(), "--text", "what is my balance"],
    )
    base, mine = race(
        *(partial(subprocess.run, c, capture_output=True, check=True) for c in commands), repeats=2
    )
    print(f"process start to first verdict: {mine:.2f} s against {base:.2f}, {base / mine:.1f}x")


def pdfs() -> None:
    folder = saved("pdfs", rows("pdfs/train"))
    detector, (tokenizer, text_model) = Detector.load(folder), plain()
    processor, vision = (
        hf.AutoImageProcessor.from_pretrained(VISION_MODEL),
        hf.AutoModel.from_pretrained(VISION_MODEL),
    )
    loader, encoder = (
        detector._state.extractor.loader,
        detector._state.extractor.views[0].encoder,
    )
    some = sample("pdfs/test", 24)
    typed = [
        (e, file)
        for e, file in zip(some, loader.load(some), strict=True)
        if file.reading.text_source == "text layer"
    ]
    files, pages = [e.path for e, _ in typed], [page for _, file in typed for page in file.units]

    @torch.inference_mode()
    def serial() -> None:
        for page in (page for file in files for page in pypdfium2.PdfDocument(file)):
            ids = tokenizer(page.get_textpage().get_text_bounded(), add_special_tokens=False)[
                "input_ids"
            ]
            for at in range(0, min(len(ids), 4 * 254), 254):  # The same four windows.
                text_model(torch.tensor([[101, *ids[at : at + 254], 102]]))
            vision(
                **processor(
                    page.render(scale=672 / max(page.get_size())).to_pil(), return_tensors="pt"
                )
            )

    prepared = encoder.preprocess(pages)
    passes = partial(encoder.run, prepared, [Reading()] * len(pages), [PLAIN])
    base, mine, forward = race(serial, partial(detector.predict, files), passes, repeats=2)
    print(
        f"PDF pages a second: {len(pages) / mine:.1f} against {len(pages) / base:.1f}, {base / mine:.2f}x"
    )
    print(f"a born-digital page: {mine / forward:.2f}x its encoders' forward passes")
    peaks = []
    for count in (3, 300):
        long = pypdfium2.PdfDocument.new()
        long.import_pages(pypdfium2.PdfDocument(files[0]), [0] * count)
        long.save(FOLDER / "long.pdf")
        peaks.append(process(*NONEOF, "predict", folder, FOLDER / "long.pdf")[1])
    print("peak memory: {:.0f} MB for 3 pages, {:.0f} MB for 300".format(*peaks))


def many() -> list:
    """100,000 distinct three-word texts, drawn from each clinc class's words."""
    rng, train, made = random.Random(0), rows("clinc150/train"), {}
    while len(made) < 100_000:
        row = rng.choice(train)
        other = train[min(int(row.id) // 100 * 100 + rng.randrange(100), len(train) - 1)]
        made.setdefault(" ".join(rng.choices(f"{row.text} {other.text}".split(), k=3)), row)
    return [replace(row, text=text) for text, row in made.items()]


def scale() -> None:
    examples = many()
    small, large = (
        race(partial(Detector(cache=False).fit, examples[:n]), repeats=1)[0]
        for n in (10_000, 100_000)
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"fit: {small:.0f} s on 10,000 rows, and {large:.0f} s and {peak:.2f} GB on 100,000")


if __name__ == "__main__":
    logging.getLogger("noneof").setLevel(logging.ERROR)
    hf.logging.disable_progress_bar()
    FOLDER.mkdir(parents=True, exist_ok=True)
    measures = {f.__name__: f for f in (texts, peers, tickets, one, start, pdfs, scale)}
    for name in sys.argv[2:] or measures:
        measures[name]()
        sys.stdout.flush()
