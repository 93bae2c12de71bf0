"""Everything that runs on Ray, and the command line. Private: use the `dse` command."""
