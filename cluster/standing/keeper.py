"""The keeper of a standing node: `cluster.node_keeper`, for a node that must start on a busy machine too.

A raylet gives its agents 15 s to write down the ports that they listen on, and then aborts. Our nodes' ports are
chosen beforehand, so they are written down for it.
"""

from typing import Any

from cluster import node_keeper

AGENT_PORTS = ("dashboard_agent_listen_port", "metrics_agent_port", "metrics_export_port", "runtime_env_agent_port")


def main() -> None:
    from ray import _raylet
    from ray._private.node import Node
    from ray._raylet import persist_port  # type: ignore[attr-defined]

    start_raylet = Node.start_raylet

    def start_with_ports(node: Any, *arguments: Any, **options: Any) -> None:
        for port in AGENT_PORTS:
            name = getattr(_raylet, f"{port.upper()}_NAME")
            persist_port(node.get_session_dir_path(), node.node_id, name, getattr(node._ray_params, port))
        start_raylet(node, *arguments, **options)

    Node.start_raylet = start_with_ports  # type: ignore[method-assign,assignment]
    node_keeper.main()


if __name__ == "__main__":
    main()
