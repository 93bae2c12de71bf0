"""The `dse` command. Modules here import heavy libraries inside functions, so that `--help` is quick."""
