from noneof.cli import options as o
from noneof.errors import NoneofError
from noneof.support.output import percent, printable


def adapt(
    folder: o.DetectorFolder,
    out: o.Out,
    inputs: o.Inputs = None,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    vector_column: o.VectorColumn = None,
    sheet: o.Sheet = None,
    whole_file: o.WholeFile = False,
    encoding: o.Encoding = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.Cache = True,
) -> None:
    """Learn from unlabelled traffic which unknown inputs recur in it."""
    options = locals()
    if not inputs:
        raise NoneofError("There is nothing to adapt to. Give a file or folder, or -.")
    detector = o.load(folder, options)
    summary = detector.adapt(*inputs, out=out, **o.reading(options)).summary()
    if not (found := summary["adapted"]):
        left = "judges as before it adapted" if detector.summary()["adapted"] else "is unchanged"
        print(f"It learned nothing from these, so the detector {left}.")
    else:
        print(f"Found more strange inputs among {found['rows']:,} than known traffic brings.")
        if found["shifted"]:
            print(
                "The known inputs differ from the training data too, so it learned cautiously. "
                "`noneof update` with some of them will help."
            )
        before, after = percent(found["flagged_before"]), percent(found["flagged_after"])
        change = "as many as before" if after == before else f"where it flagged {before}"
        print(f"It now flags {after} of them, {change}.")
    print(printable(f"Saved to {out}"))
