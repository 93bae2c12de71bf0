"""The process that owns one Ray node. When its standard input closes, the node and its folders are gone.

It is run as a script by `cluster.nodes`, with the node's description as JSON. It adopts every orphan below it, so
nothing escapes: not Ray's agents, which outlive a killed driver, nor a tool that made a session of its own.
"""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import sys
import time
import traceback
from typing import Any

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def start_ray(params: dict[str, Any]) -> dict[str, Any]:
    """Start Ray's processes, less those that only the dashboard needs, and say where the node can be reached."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    from ray._private.utils import write_ray_address

    class LeanNode(Node):
        def start_api_server(self, *, include_dashboard: bool | None, **options: Any) -> None:
            # Without the dashboard, this process would exist only to report usage.
            if include_dashboard:
                super().start_api_server(include_dashboard=True, **options)

    head = "gcs_address" not in params
    node = LeanNode(RayParams(**params), head=head, shutdown_at_exit=False, spawn_reaper=False)
    # Without this file, a submitted job takes any Ray that runs on the machine for its cluster.
    write_ray_address(node.gcs_address, params["temp_dir"])
    return {
        "address": node.gcs_address,
        "node_id": node.node_id,
        "dashboard_url": node.webui_url and f"http://{node.webui_url}",
        "metrics_url": f"http://{node.node_ip_address}:{node.metrics_export_port}/metrics",
    }


def start_in_child(params: dict[str, Any]) -> None:
    """Import Ray in a child that then exits, so that the keeper itself stays small."""
    if os.fork():
        return
    try:
        answer = os.dup(1)  # It closes on exit, and so only after any error has been logged.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        os.write(answer, json.dumps(start_ray(params)).encode() + b"\n")
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def end_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)


def main() -> None:
    description = json.loads(sys.argv[1])
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        start_in_child(description["params"])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps whatever is adopted.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        os.dup2(2, 1)
        sys.stdin.read()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        end_descendants()
        for folder in description["folders"]:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
