"""Parquet files."""

from typing import IO, Any

from noneof.errors import require
from noneof.inputs.tables.grid import Table
from noneof.support.batches import BATCH_BYTES

_PARQUET_ROWS = 1024


def read_parquet(stream: IO[bytes]) -> Table:
    require("parquet", "pyarrow")
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream)
    header = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    row_bytes = max((group.total_byte_size / max(group.num_rows, 1) for group in groups), default=1)
    rows = min(int(BATCH_BYTES / max(row_bytes, 1)) + 1, _PARQUET_ROWS)
    batches = map(_with_times_as_text, file.iter_batches(rows, columns=header))
    return Table(header, (record for batch in batches for record in batch.to_pylist()))


def _with_times_as_text(batch: Any) -> Any:
    """Python's own dates and times cannot hold nanoseconds."""
    import pyarrow
    from pyarrow import types

    def plain(kind: Any) -> Any:
        if types.is_struct(kind):
            return pyarrow.struct([field.with_type(plain(field.type)) for field in kind])
        if types.is_map(kind):
            return pyarrow.map_(plain(kind.key_type), plain(kind.item_type))
        if types.is_list(kind) or types.is_large_list(kind):
            return pyarrow.large_list(plain(kind.value_type))
        return pyarrow.string() if getattr(kind, "unit", None) == "ns" else kind

    return batch.cast(pyarrow.schema([f.with_type(plain(f.type)) for f in batch.schema]))
