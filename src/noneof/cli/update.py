from noneof.cli import options as o
from noneof.cli.summary import print_summary


def update(
    folder: o.DetectorFolder,
    data: o.Data,
    out: o.Out,
    unknown_label: o.UnknownLabel = None,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    vector_column: o.VectorColumn = None,
    sheet: o.Sheet = None,
    label_column: o.LabelColumn = None,
    id_column: o.IdColumn = None,
    group_column: o.GroupColumn = None,
    encoding: o.Encoding = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.UseCache = True,
) -> None:
    """Add labelled examples, classes and corrections, without encoding the old data again."""
    reading = o.read_options(locals())
    from noneof import Detector

    detector = Detector.load(folder, device=device, cache=cache, password=password)
    print_summary(
        detector.update(data, unknown_label=unknown_label, out=out, **reading).summary(), out
    )
