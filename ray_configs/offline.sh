# shellcheck shell=sh
# Source this before a plain `ray start`, on every node. It keeps Ray from reporting usage and from probing
# cloud metadata addresses, and turns token authentication on. `dse cluster up` needs none of it.

export RAY_USAGE_STATS_ENABLED=0
export RAY_USAGE_STATS_REPORT_URL=disabled://
export RAY_ENABLE_UV_RUN_RUNTIME_ENV=0
export RAY_AUTH_MODE=token
# Tools would otherwise inherit a low priority from Ray's workers.
export RAY_worker_niceness=0

# No variable stops the probes, only this file. `ray up` writes its own on the head.
[ -e "$HOME/ray_bootstrap_config.yaml" ] || echo '{}' > "$HOME/ray_bootstrap_config.yaml"
