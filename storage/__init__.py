"""The Parquet database of labels, and the importers that fill it.

`read_labels` is the public API, described in docs/python.md. The modules below are private.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["read_labels"]


def read_labels(
    db: str | os.PathLike[str], *, kernels: str | Sequence[str] = (), simulated: bool | None = None
) -> "pd.DataFrame":
    """A database's rows, one for each run. `kernels` are patterns of names; `simulated` keeps one kind of label."""
    from storage.database import Database

    return Database.existing(os.fspath(db)).to_pandas(kernels=kernels, simulated=simulated)
