"""Takes the scripts of `--command` from the head to nodes that share no disk with it."""

import io
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from cluster.jobs.workspace import add, extract

_KEY = "HLSDSE_SCRIPTS"


def offer(store: Any, key: str, scripts: Sequence[Path]) -> dict[str, str]:
    """Put scripts in Ray's key-value store, and return the variables that make each worker fetch them."""
    from ray._private.ray_constants import WORKER_PROCESS_SETUP_HOOK_ENV_VAR

    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        for script in scripts:
            add(archive, str(script), script.read_bytes(), os.access(script, os.X_OK))
    store.internal_kv_put(key.encode(), content.getvalue(), True, None)
    return {_KEY: key, WORKER_PROCESS_SETUP_HOOK_ENV_VAR: f"{__name__}.{fetch.__name__}"}


def fetch() -> None:
    """Runs as a worker starts. If a script cannot be written, the tool later says that this node lacks it."""
    from ray.experimental.internal_kv import _internal_kv_get

    with suppress(OSError), ZipFile(io.BytesIO(_internal_kv_get(os.environ[_KEY]))) as archive:
        for name in archive.namelist():
            if not Path(name).exists():
                extract(archive, name, Path(name))
