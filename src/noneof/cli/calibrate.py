from noneof.cli import options as o
from noneof.cli.fit import print_summary


def calibrate(
    folder: o.DetectorFolder,
    data: o.Data,
    out: o.Out,
    false_alarm: o.FalseAlarm = None,
    guarantee: o.Guarantee = None,
    text_column: o.TextColumn = None,
    path_column: o.PathColumn = None,
    label_column: o.LabelColumn = None,
    id_column: o.IdColumn = None,
    group_column: o.GroupColumn = None,
    no_labels: o.NoLabels = False,
    password: o.Password = None,
    device: o.Device = "auto",
    cache: o.UseCache = True,
) -> None:
    """Reset the threshold on fresh known inputs, with no refit."""
    from noneof import Detector
    from noneof.inputs.sources import read_data
    from noneof.inputs.tables.columns import Columns
    from noneof.storage.folder import check_target

    check_target(out)
    detector = Detector.load(folder, device=device, cache=cache, password=password)
    files, labels = detector.summary()["kind"] != "text", o.label_use(no_labels, "optional")
    columns = Columns(
        text_column, label_column, id_column, group_column, path_column, labels, files
    )
    fresh = detector.calibrate(
        read_data(data, columns), false_alarm=false_alarm, guarantee=guarantee
    )
    fresh.save(out)
    print_summary(fresh.summary(), out)
