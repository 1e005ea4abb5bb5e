from noneof.cli import options as o
from noneof.cli.fit import print_summary
from noneof.errors import NoneofError


def update(
    folder: o.DetectorFolder,
    data: o.Data,
    out: o.Out,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    label_column: o.LabelColumn = None,
    id_column: o.IdColumn = None,
    group_column: o.GroupColumn = None,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.UseCache = True,
) -> None:
    """Add labelled examples and new classes, without encoding the old data again."""
    from noneof import Detector
    from noneof.inputs.sources import read_data
    from noneof.inputs.tables.columns import Columns
    from noneof.storage.folder import check_target

    if out.resolve() == folder.resolve():
        raise NoneofError(f"`update` leaves {folder} as it was. Give --out another folder.")
    check_target(out)
    detector = Detector.load(folder, device=device, cache=cache, password=password)
    named = text_column, label_column, id_column, group_column, path_column
    updated = detector.update(
        read_data(data, Columns(*named, prefer_files=detector.summary()["kind"] != "text"))
    )
    updated.save(out)
    print_summary(updated.summary(), out)
