"""Questions' rows as they stand in their files."""

from collections.abc import Iterable

from imagine.data.question import Dataset, Item
from imagine.data.rows import BadRow, Row, json_rows
from imagine.data.vlmevalkit import table_rows


def raw_rows(dataset: Dataset, items: Iterable[Item]) -> dict[tuple[str, int], Row]:
    """By file and line. They are read again, since a dataset does not keep them."""
    wanted, read = (
        {(item.file, item.line) for item in items},
        table_rows if dataset.benchmark == "vlmevalkit" else json_rows,
    )
    return {
        (file, line): row
        for file in {file for file, _ in wanted}
        for line, row in read(dataset.root / file)
        if (file, line) in wanted and not isinstance(row, BadRow)
    }
