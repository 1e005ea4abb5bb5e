"""The class that people use to judge inputs. It wires the stages together and holds no maths.

`sort`, `review`, and reading a workspace or a sorted folder are thin calls into the other half.
"""

import atexit
import copy
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, Unpack, cast

from noneof.batch import engines
from noneof.batch.on_ray import SavedDetector
from noneof.batch.request import Request
from noneof.batch.run import Output, run
from noneof.batch.writers import choose_format
from noneof.detector.calibration.error_cap import ErrorCap
from noneof.detector.config.choices import Choices, check_config, to_toml
from noneof.detector.evidence.samples import MaxError
from noneof.detector.fitting import fields, relearn, wrappings
from noneof.detector.fitting.older import completed
from noneof.detector.fitting.update import Edits
from noneof.detector.insight import reporting
from noneof.detector.insight.doubts import write_doubts
from noneof.detector.insight.explain import explain as explained
from noneof.detector.insight.language import watching_languages
from noneof.detector.insight.monitor import check_new_table
from noneof.detector.insight.summary import summarise
from noneof.detector.model.judge import Judge
from noneof.detector.model.splitting import SplittingJudge
from noneof.detector.model.state import State
from noneof.detector.storage import archive
from noneof.detector.storage import state as saved_state
from noneof.detector.storage.folder import check_target
from noneof.detector.storage.hub import locate
from noneof.detector.storage.state import Runtime
from noneof.errors import NoneofError, require
from noneof.inputs.example import Example, Label
from noneof.inputs.folders import is_sorted, is_workspace
from noneof.inputs.labels import marking_unknown
from noneof.inputs.sources import (
    Corrections,
    Inputs,
    corrections,
    is_in_nested_folder,
    labelled,
    names,
    unlabelled,
    with_context,
)
from noneof.inputs.tables.columns import Columns, ReadOptions
from noneof.scorers import Scorer
from noneof.support.cache import Cache
from noneof.support.machine import keep_within_cpu_quota
from noneof.support.output import check_output
from noneof.verdict import Explanation, IndexedList, Verdict

Stage = str | Mapping[str, Any]
PathLike = str | os.PathLike[str]
Contexts = Iterable[Mapping[str, Any] | None]

#: An error cap for each field, in a form that can be hashed.
Caps = tuple[tuple[str | None, ErrorCap], ...]


class Detector:
    """Classifies inputs, and says when one is none of the classes.

    Parameters
    ----------
    model : str or Path, optional
        A Hugging Face model's name, or its folder.
    finetune : bool, optional
        Whether to train the model on the labelled inputs.
    passes, pooling, scorer : str or dict, optional
        The three stages, each as a name or as a dictionary of `name` and options. `scorer` may also
        be a `Scorer`.
    false_alarm : float, optional
        The share of known inputs that may be flagged; 0.05 unless set.
    guarantee : float, optional
        The probability with which to stay within `false_alarm`. Without it, the rate is a mean.
    seed : int, optional
        Decides splits, masks and training.
    preset : str, optional
        A named set of settings, such as "best".
    config : str or Path, optional
        A TOML file of settings, as `to_toml` gives it. Keywords override it.
    device : str, default "auto"
        "auto", "cpu", "cuda" or "mps". Like `cache` and `password`, it is not saved.
    cache : bool, default True
        Whether to keep features and OCR on disk.
    password : str, optional
        Opens locked PDFs.
    **settings
        Any other key of a TOML file.

    Notes
    -----
    *Inputs* are a list of texts (`str`) and files (`Path`), a data frame, a 2-D array of embeddings,
    or a lone `Path` to a table, a file, a folder or a mailbox. A `str` is always text. A file may also
    be given as `bytes` or as a binary stream.

    Every method that takes inputs also takes these *reading* keywords:

    text_column, path_column, vector_column, label_column, id_column, group_column : str
        A table's columns. By default they are those that `fit` read, or are found by their names.
        `text_column` may be a list, whose texts are joined. Each of several `label_column` is a
        *field* with classes of its own.
    tags_column : str
        The column of a field in which an input may have several tags, or none.
    context_column : str or list
        The columns of what is known besides the text, such as its sender.
    sheet : str
        The sheet of a workbook. By default it is the one that looks most like data.
    no_labels : bool
        Ignore any labels.
    whole_file : bool
        A .txt file is one text, not one for each line.
    encoding : str
        The encoding of text files and tables, such as "cp1251". By default it is detected.

    Examples
    --------
    >>> detector = Detector(false_alarm=0.05).fit(Path("tickets.csv"))
    >>> detector.predict(["What is the capital of Peru?"])[0].status
    'unknown'
    """

    def __init__(
        self,
        *,
        model: str | Path | None = None,
        finetune: bool | None = None,
        passes: Stage | None = None,
        pooling: Stage | None = None,
        scorer: Stage | Scorer | None = None,
        false_alarm: float | None = None,
        guarantee: float | None = None,
        seed: int | None = None,
        preset: str | None = None,
        config: str | Path | None = None,
        device: str = "auto",
        cache: bool | Cache = True,
        password: str | None = None,
        **settings: Any,
    ) -> None:
        stages = {"passes": passes, "pooling": pooling, "scorer": scorer}
        rate = {"false_alarm": false_alarm, "guarantee": guarantee}
        choices = {"model": model, "finetune": finetune, "seed": seed, "preset": preset}
        self._choices = Choices(config, settings | stages | rate | choices)
        check_config(self._choices.config())
        keep_within_cpu_quota()
        store = cache if isinstance(cache, Cache) else Cache(cache)
        self._runtime = Runtime(device, store, password)
        self._learned: State | None = None
        #: Where this very detector is saved, if anywhere.
        self._folder: Path | None = None
        #: The folder or the workspace that it was loaded from, where a newer one may appear.
        self._origin: Path | None = None
        #: The limits of the workspace that it works for, which decide `review`.
        self._limits: Caps | None = None

    def fit(
        self,
        inputs: Inputs,
        labels: Iterable[Any] | None = None,
        *,
        groups: Iterable[Any] | None = None,
        context: Contexts | None = None,
        calibration: Inputs | None = None,
        doubts: PathLike | None = None,
        out: PathLike | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Self:
        """Learn the classes and the threshold from known inputs.

        Parameters
        ----------
        inputs : inputs
            A table with a label column, a folder with a subfolder for each class, or a list.
        labels : list, optional
            For each input its class, a list of its tags, or a dictionary of those by field.
        groups : list, optional
            Inputs that share a value here stay on one side of every split.
        context : list of dict, optional
            What is known of each input besides its text. It may help to name the class, and never
            makes an input unknown.
        calibration : inputs, optional
            Known inputs to set the threshold by. Without them, some of `inputs` are held out.
        doubts : str or Path, optional
            A new CSV file for the rows whose label seems wrong, most doubted first, for `review`.
        out : str or Path, optional
            A folder to save the detector in. It is checked before the work starts.
        **reading
            See `Detector`.

        Returns
        -------
        Detector
            This detector, fitted.

        Examples
        --------
        >>> Detector().fit(Path("tickets.csv"), text_column="Subject", out="detector")
        """
        _check_out(out)
        if doubts is not None:
            check_new_table(Path(doubts))
        choices, nested = self._choices, self._choices.config().nested
        columns = replace(Columns.of(reading, "expected"), nested=nested is not False)
        examples, own = (
            list(with_context(_labelled(inputs, columns, labels, groups), context)),
            None,
        )
        if nested is None and labels is None and any(map(is_in_nested_folder, examples)):
            choices = choices.with_settings(nested=True)
        if calibration is not None:
            optional = replace(Columns.of(reading, "optional"), nested=columns.nested)
            own = list(_labelled(calibration, optional))
        state, learned = fields.fit(examples, own, choices, self._runtime)
        self._become(state, out)
        if doubts is not None:
            write_doubts(state, learned, Path(doubts))
        return self

    def predict(
        self,
        inputs: Inputs,
        *,
        false_alarm: float | None = None,
        guarantee: float | None = None,
        top: int = 0,
        split: bool = False,
        context: Contexts | None = None,
        **reading: Unpack[ReadOptions],
    ) -> list[Verdict]:
        """Give each input a class, or say that it is unknown or unreadable.

        Parameters
        ----------
        inputs : inputs
        false_alarm, guarantee : float, optional
            Instead of the detector's own. A new rate needs no refit.
        top : int, optional
            How many of the likeliest classes to list in each verdict.
        split : bool, default False
            Whether each file is a scanner's batch, whose documents get a verdict each.
        context : list of dict, optional
            As for `fit`.
        **reading
            See `Detector`.

        Returns
        -------
        list of Verdict
            In the order of the inputs.

        Examples
        --------
        >>> [verdict.label for verdict in detector.predict([Path("a.pdf"), Path("b.pdf")])]
        ['invoice', None]
        """
        answers = self.stream(
            inputs,
            false_alarm=false_alarm,
            guarantee=guarantee,
            top=top,
            split=split,
            context=context,
            **reading,
        )
        return IndexedList(answers, inputs)

    def stream(
        self,
        inputs: Inputs,
        *,
        false_alarm: float | None = None,
        guarantee: float | None = None,
        explain: bool = False,
        top: int = 0,
        split: bool = False,
        context: Contexts | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Iterator[Any]:
        """Like `predict`, but holds only a batch of the inputs in memory at a time.

        Parameters
        ----------
        inputs, false_alarm, guarantee, top, split, context, **reading
            As for `predict`.
        explain : bool, default False
            Whether to give explanations in place of bare verdicts.

        Yields
        ------
        Verdict or Explanation

        Examples
        --------
        >>> sum(verdict.status == "unknown" for verdict in detector.stream(Path("year.csv")))
        1204
        """
        judge = self._judge(false_alarm, guarantee, split=split)
        Request(top=top, split=split).check(self._state.kind)
        examples = with_context(unlabelled([inputs], self._columns(reading)), context)
        if explain:
            return explained(judge, examples, top)
        batches = watching_languages(judge(examples), self._state)
        return (verdict for batch in batches for verdict in batch.verdicts(top))

    def explain(
        self,
        inputs: Inputs,
        *,
        false_alarm: float | None = None,
        guarantee: float | None = None,
        **reading: Unpack[ReadOptions],
    ) -> list[Explanation]:
        """Give each verdict with its nearest training examples, and what makes the input strange.

        Parameters
        ----------
        inputs, false_alarm, guarantee, **reading
            As for `predict`.

        Returns
        -------
        list of Explanation

        Examples
        --------
        >>> detector.explain(["Do you sell my data?"])[0].neighbours[0].label
        'account'
        """
        answers = self.stream(
            inputs, false_alarm=false_alarm, guarantee=guarantee, explain=True, **reading
        )
        return IndexedList(answers, inputs)

    def write(
        self,
        *inputs: Inputs,
        out: PathLike | None = None,
        format: str | None = None,
        false_alarm: float | None = None,
        guarantee: float | None = None,
        explain: bool = False,
        top: int = 0,
        split: bool = False,
        keep_columns: bool = False,
        engine: str = "local",
        ray_address: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> dict[str, int]:
        """Write a row for each input, as `noneof predict` does.

        Parameters
        ----------
        *inputs : inputs
            One or more tables, folders or lists.
        out : str or Path, optional
            The file to write; standard output unless set. A run that was killed resumes.
        format : {"table", "jsonl", "csv", "parquet"}, optional
            By default it follows the name of `out`.
        false_alarm, guarantee, explain, top, split, **reading
            As for `stream`.
        keep_columns : bool, default False
            Whether to carry the columns of the input tables into the output.
        engine : {"local", "ray"}, default "local"
            Ray needs a detector that is saved, at the same path on every node.
        ray_address : str, optional
            The cluster to join. Without it, a local one is started.

        Returns
        -------
        dict
            How many rows are "known", "unknown", "unreadable" and "truncated".

        Examples
        --------
        >>> detector.write(Path("inbox"), out="verdicts.csv")
        {'known': 188, 'unknown': 11, 'unreadable': 1, 'truncated': 0}
        """
        state, runtime = self._state, self._runtime
        request = Request(false_alarm, guarantee, explain, top, split).check(state.kind)
        state.cutoff(false_alarm, guarantee)  # Refuses a wrong rate before any input is read.
        path = None if out is None else Path(out)
        chosen = choose_format(format, path, self._files(*inputs))
        output = Output(
            path, chosen, request.fields(self.summary()), state.kind == "text", keep_columns
        )
        columns = replace(self._columns(reading), keep=keep_columns)
        loader = state.extractor.loader
        examples = (loader.files if split else loader.prepare)(unlabelled(inputs, columns))
        opening = runtime.device, runtime.cache.enabled, runtime.password
        job = f"{state.fingerprint} {self._limits} {request} {runtime.password}"
        saved = SavedDetector(_reopened, self._folder, state.fingerprint, self._limits, *opening)
        with engines.started(engine, ray_address, self, saved, request) as rows:
            return run(examples, rows, output, job)

    def sort(
        self,
        inbox: PathLike,
        into: PathLike,
        *,
        move: bool = False,
        split: bool = False,
        watch: bool = False,
        dry_run: bool = False,
        settle: float = 3.0,
    ) -> list[dict[str, Any]]:
        """Copy each file of an inbox to the folder of its class, to _review or to _unreadable.

        Parameters
        ----------
        inbox, into : str or Path
            The folder or the mailbox to read, and the folder to fill. `update` learns from what
            people move in `into`.
        move : bool, default False
            Whether to remove each file from the inbox once its copy is safe.
        split : bool, default False
            Whether to cut each file into its documents. The whole is kept in _originals.
        watch : bool, default False
            Whether to go on with files as they arrive, until the process is interrupted. A detector
            that is saved in this one's folder meanwhile takes over.
        dry_run : bool, default False
            Whether only to tell what would be done.
        settle : float, default 3
            For how many seconds a file must stay the same before it is taken.

        Returns
        -------
        list of dict
            The rows that were added to the log.

        Examples
        --------
        >>> detector.sort("inbox", "sorted")[0]["filed_as"]
        'invoice/scan-0001.pdf'
        """
        from noneof.workspace.sorting import Sorting

        return Sorting(inbox, Path(into), move, split, settle).run(self, watch, dry_run)

    def review(
        self,
        inputs: Inputs,
        *more: Inputs,
        out: PathLike,
        host: str = "127.0.0.1",
        port: int = 8000,
        **reading: Unpack[ReadOptions],
    ) -> None:
        """Serve a page on which a person labels the doubtful inputs, until Ctrl+C is pressed.

        Parameters
        ----------
        inputs, *more : inputs
            Traffic, or the table that `fit` wrote as `doubts`.
        out : str or Path
            A CSV file for the answers, which `update` takes. An earlier review goes on from it.
        host, port : str and int
            Where to listen. The address that is printed holds a key.
        **reading
            See `Detector`.

        Examples
        --------
        >>> detector.review(Path("inbox.csv"), out="labels.csv")
        """
        from noneof.web.process import review

        check_output(Path(out), self._files(inputs, *more))
        examples = unlabelled([inputs, *more], replace(self._columns(reading), keep=True))
        review(self, examples, Path(out), host, port)

    def evaluate(
        self,
        known: Inputs,
        labels: Iterable[Any] | None = None,
        *,
        context: Contexts | None = None,
        unknown: Inputs | None = None,
        false_alarm: float | None = None,
        guarantee: float | None = None,
        report: PathLike | None = None,
        **reading: Unpack[ReadOptions],
    ) -> dict[str, Any]:
        """Measure accuracy, false alarms and detection.

        Parameters
        ----------
        known, labels, context : inputs and lists
            Inputs of the known classes, as for `fit`.
        unknown : inputs, optional
            Inputs of no known class. Without them, detection is estimated from held-out classes.
        false_alarm, guarantee, **reading
            As for `predict`.
        report : str or Path, optional
            An HTML file to write.

        Returns
        -------
        dict
            What `noneof evaluate --json` prints.

        Examples
        --------
        >>> detector.evaluate(Path("test.csv"), unknown=Path("other.csv"))["auroc"]
        0.97
        """
        judge, columns = self._judge(false_alarm, guarantee, cached=True), self._columns(reading)
        path = self._report_at(report, known, unknown)
        others = None if unknown is None else unlabelled([unknown], columns)
        examples = with_context(_labelled(known, columns, labels), context)
        return reporting.evaluation(judge, examples, others, path)

    def monitor(
        self,
        inputs: Inputs,
        *more: Inputs,
        false_discovery: float | None = None,
        out: PathLike | None = None,
        report: PathLike | None = None,
        **reading: Unpack[ReadOptions],
    ) -> dict[str, Any]:
        """Test a batch of traffic for drift, and group its unknowns into candidate classes.

        Parameters
        ----------
        inputs, *more : inputs
        false_discovery : float, optional
            Flag so that this share of the flags is false, instead of by the false-alarm rate.
        out : str or Path, optional
            A new CSV file for the flagged inputs, to label and pass to `update`.
        report : str or Path, optional
            An HTML file to write.
        **reading
            See `Detector`.

        Returns
        -------
        dict
            What `noneof monitor --json` prints.

        Examples
        --------
        >>> detector.monitor(Path("this-week.csv"), out="candidates.csv")["drift"]
        True
        """
        path = self._report_at(report, inputs, *more)
        examples = unlabelled([inputs, *more], self._columns(reading))
        return reporting.monitoring(self._judge(), examples, false_discovery, out, path)

    def update(
        self,
        inputs: Inputs | None = None,
        labels: Iterable[Any] | None = None,
        *,
        groups: Iterable[Any] | None = None,
        context: Contexts | None = None,
        unknown_label: str | None = None,
        rename: Mapping[Label, Label] | None = None,
        retire: Iterable[Label] = (),
        field: str | None = None,
        forget: Iterable[Any] = (),
        forget_group: Iterable[Any] = (),
        remove_cap: bool = False,
        out: PathLike | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Self:
        """Add examples, classes and corrections, or edit those so far. No old row is encoded again.

        Parameters
        ----------
        inputs, labels, groups, context, out, **reading
            As for `fit`. A new label for a row replaces the old one. The edits need no inputs.
        unknown_label : str, optional
            The label of rows that belong to no class, if `fit` was given none or another.
        rename : dict, optional
            The new name of each class. Renaming to a class that exists merges the two.
        retire : list, optional
            Classes to drop with their rows, so that such inputs are unknown from now on.
        field : str, optional
            The field whose classes are renamed or retired. By default it is the first that has them.
        forget, forget_group : list, optional
            The ids, and the groups, of rows to remove from the detector. The cache is emptied too.
        remove_cap : bool, default False
            Whether to drop the cap on errors, with its sample.

        Returns
        -------
        Detector
            A new, recalibrated detector. This one stays as it is.

        Examples
        --------
        >>> better = detector.update(Path("candidates.csv"), rename={"bills": "invoices"})
        """
        _check_out(out)
        columns = self._columns(reading)
        given = _moves_in(inputs, columns, labels) or corrections(inputs, columns, labels, groups)
        given = replace(given, examples=list(with_context(given.examples, context)))
        listed = names(retire), names(forget), names(forget_group)
        edits = Edits(unknown_label, rename or {}, *listed, remove_cap, field=field)
        return copy.copy(self)._become(fields.update(self._state, given, edits), out)

    def adapt(
        self,
        inputs: Inputs,
        *more: Inputs,
        out: PathLike | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Self:
        """Learn from unlabelled traffic which kinds of unknown input recur in it.

        Parameters
        ----------
        inputs, *more : inputs
            A fair sample of what arrives. Any labels are ignored.
        out, **reading
            As for `fit`.

        Returns
        -------
        Detector
            A new detector, in which this traffic replaces any earlier one. If nothing is found, it
            judges as if it had seen no traffic.

        Examples
        --------
        >>> detector.adapt(Path("inbox.csv")).summary()["adapted"]
        {'rows': 1500, 'shifted': False, 'flagged_before': 0.1, 'flagged_after': 0.12}
        """
        _check_out(out)
        examples = iter(unlabelled([inputs, *more], self._columns(reading)))
        state = wrappings.without_new_wrappings(
            self._state, first := list(islice(examples, wrappings.TRAFFIC))
        )
        adapted = fields.in_each_field(state, chain(first, examples), relearn.adapt)
        return copy.copy(self)._become(adapted, out)

    def calibrate(
        self,
        inputs: Inputs,
        labels: Iterable[Any] | None = None,
        *,
        groups: Iterable[Any] | None = None,
        false_alarm: float | None = None,
        guarantee: float | None = None,
        max_error: MaxError | None = None,
        unknown_label: str | None = None,
        out: PathLike | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Self:
        """Set the threshold by a fair sample of fresh known inputs, with no refit.

        Parameters
        ----------
        inputs, labels, groups, out, **reading
            As for `fit`. Labels are needed only to leave out the inputs of no known class.
        false_alarm, guarantee : float, optional
            The new detector's rate, if it is to change.
        max_error : float or dict, optional
            Leave the threshold, and set `review` so that at most this share of the other inputs is
            wrong, with probability `guarantee` or 0.9. The inputs are then a fair sample of all
            traffic, each with a label. A dictionary caps single classes, and under None all.
        unknown_label : str, optional
            The label of the inputs that belong to no class, if `fit` was given none or another.

        Returns
        -------
        Detector
            A new detector. This one stays as it is.

        Examples
        --------
        >>> strict = detector.calibrate(Path("last-month.csv"), false_alarm=0.01)
        """
        _check_out(out)
        examples = _labelled(inputs, self._columns(reading), labels, groups)
        examples = marking_unknown(examples, unknown_label)
        rate: Any = {"false_alarm": false_alarm, "guarantee": guarantee}
        if max_error is None:
            state = fields.in_each_field(self._state, examples, partial(relearn.calibrate, **rate))
        elif self._state.has_fields:
            raise NoneofError(
                "This cap is for one field. A workspace keeps one for each of several."
            )
        else:
            state = fields.in_each_field(
                self._state, examples, partial(relearn.cap, max_error=max_error, **rate)
            )
        return copy.copy(self)._become(state, out)

    def save(self, folder: PathLike) -> None:
        """Write a self-contained folder.

        Parameters
        ----------
        folder : str or Path
            A new folder, or that of an older detector, which is replaced atomically.

        Examples
        --------
        >>> detector.save("detector")
        """
        saved_state.save(self._state, Path(folder))
        self._folder = self._origin = Path(folder).absolute()

    @classmethod
    def load(
        cls,
        folder: PathLike,
        *,
        device: str = "auto",
        cache: bool = True,
        password: str | None = None,
    ) -> Self:
        """Open a saved detector. No code from it is run.

        Parameters
        ----------
        folder : str or Path
            Its folder, or the name of a Hugging Face repository of one. A workspace gives the
            version at work, whose `review` follows the workspace's cap as it is now.
        device, cache, password
            As for `Detector`.

        Returns
        -------
        Detector

        Examples
        --------
        >>> detector = Detector.load("detector")
        """
        if is_workspace(Path(folder)):
            from noneof.workspace import Workspace

            at_work = Workspace(folder, device=device, cache=cache, password=password).detector
            at_work._origin = Path(folder).absolute()
            return cast(Self, at_work)
        place = locate(folder)
        keep_within_cpu_quota()
        state = completed(saved_state.load(place, Runtime(device, Cache(cache), password)))
        saved = state.config.model_dump(mode="json")
        detector = cls(**saved, device=device, cache=cache, password=password)
        detector._learned, detector._folder = state, place.absolute()
        detector._origin = Path(folder).absolute()
        return detector

    @classmethod
    def from_pipeline(cls, pipeline: Any, **settings: Any) -> Self:
        """Guard a transformers text-classification pipeline.

        Parameters
        ----------
        pipeline : transformers.Pipeline
            It is copied, and left as it is.
        **settings
            As for `Detector`.

        Returns
        -------
        Detector
            Not yet fitted.

        Examples
        --------
        >>> Detector.from_pipeline(pipeline("text-classification", "my-model")).fit(texts)
        """
        if getattr(pipeline, "task", None) not in ("text-classification", "sentiment-analysis"):
            raise NoneofError(
                "`from_pipeline` takes a text-classification pipeline. For others, pass `model=`."
            )
        folder = tempfile.mkdtemp(prefix="noneof-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        pipeline.save_pretrained(folder)
        return cls(model=folder, **settings)

    @property
    def classes(self) -> list[Label]:
        """The known classes, such as ``["billing", "delivery"]``."""
        return list(self._state.classes)

    def summary(self) -> dict[str, Any]:
        """Say what the detector is fitted on, and what `fit` chose.

        Returns
        -------
        dict

        Examples
        --------
        >>> detector.summary()["calibration_rows"]
        1500
        """
        return summarise(self._state)

    def to_toml(self) -> str:
        """Give every setting.

        Returns
        -------
        str
            The content of a file for `config=`.

        Examples
        --------
        >>> Path("settings.toml").write_text(detector.to_toml())
        """
        return to_toml(self._learned.config if self._learned else self._choices.config())

    def __repr__(self) -> str:
        if not self._learned:
            return "Detector(not fitted)"
        summary = self.summary()
        return (
            f"Detector({summary['rows']:,} rows of {summary['kind']}, {len(self.classes)} classes, "
            f"model={summary['views'][0]['model']!r}, false_alarm={summary['false_alarm']:g})"
        )

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __deepcopy__(self, memo: object) -> Self:
        # No method changes what a detector has learned in place, so copies can share it.
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        return archive.pack(self._choices, self._runtime, self._learned)

    def __setstate__(self, packed: dict[str, Any]) -> None:
        self._choices, self._runtime, state = archive.unpack(packed)
        self._learned = state and completed(state)
        self._folder = self._origin = self._limits = None

    def _judge(
        self,
        false_alarm: float | None = None,
        guarantee: float | None = None,
        cached: bool = False,
        split: bool = False,
    ) -> Judge:
        state, kind = self._state, SplittingJudge if split else Judge
        further = [
            own.cutoff(false_alarm, guarantee) if own.evidence.sets_a_rate else 0
            for own in state.further
        ]
        return kind(
            state, state.cutoff(false_alarm, guarantee), cached, dict(self._limits or ()), further
        )

    @property
    def _state(self) -> State:
        if self._learned is None:
            raise NoneofError("This detector is not fitted. Call `fit`, or use `Detector.load`.")
        return self._learned

    def _become(self, state: State, out: PathLike | None) -> Self:
        self._learned, self._folder, self._origin, self._limits = state, None, None, None
        if out is not None:
            self.save(out)
        return self

    def _columns(self, reading: ReadOptions) -> Columns:
        columns, state = Columns.of(reading, "optional"), self._state
        return replace(
            columns,
            prefer_files=state.extractor.loader.reads_files,
            remembered=state.columns,
            vector_width=state.config.vector_width,
            nested=state.config.nested is not False,
        )

    def _files(self, *inputs: object) -> list[Path]:
        """What no output may overwrite."""
        return [Path(each) for each in (self._folder, *inputs) if isinstance(each, os.PathLike)]

    def _report_at(self, report: PathLike | None, *inputs: object) -> reporting.ReportFile | None:
        if report is None:
            return None
        require("reports", "matplotlib", "jinja2", what="A report")
        check_output(Path(report), self._files(*inputs))
        return reporting.ReportFile.on(Path(report), self._state, self._folder, inputs)


def _check_out(out: PathLike | None) -> None:
    if out is not None:
        check_target(Path(out))


def _reopened(folder: Path, limits: Caps | None, **opening: Any) -> Detector:
    """How one of Ray's workers gets the detector."""
    detector = Detector.load(folder, **opening)
    detector._limits = limits
    return detector


def _moves_in(inputs: object, columns: Columns, labels: object) -> Corrections | None:
    """What people have moved, if the inputs are a folder that noneof has filled."""
    if labels is not None or not (isinstance(inputs, os.PathLike) and is_sorted(Path(inputs))):
        return None
    from noneof.workspace.corrections import corrections_in

    return corrections_in(Path(inputs), columns)


def _labelled(
    inputs: Inputs,
    columns: Columns,
    labels: Iterable[Any] | None = None,
    groups: Iterable[Any] | None = None,
) -> Iterator[Example]:
    moves = _moves_in(inputs, columns, labels)
    return labelled(moves.as_data() if moves else inputs, columns, labels, groups)
