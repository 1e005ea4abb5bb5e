"""A data frame of pandas, Polars or Arrow as a table."""

from typing import Any

from noneof.errors import require
from noneof.inputs.tables.grid import Table
from noneof.inputs.tables.names import told_apart


def is_frame(inputs: object) -> bool:
    return hasattr(type(inputs), "columns")


def as_table(frame: Any, may_be_vectors: bool) -> Any:
    """One of nothing but floats holds a vector in each row, and gives an array instead."""
    require("frames", "narwhals")
    import narwhals

    if narwhals.dependencies.is_pandas_dataframe(frame):
        frame = frame.set_axis(told_apart(list(map(str, frame.columns))), axis=1)
    table = narwhals.from_native(frame)
    table = table.collect() if isinstance(table, narwhals.LazyFrame) else table
    if (
        may_be_vectors
        and len(table.columns) > 1
        and all(k.is_float() for k in table.schema.dtypes())
    ):
        return table.to_numpy()
    return Table(list(table.columns), table.iter_rows(named=True))
