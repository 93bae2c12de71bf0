"""Running a `dse` command on a cluster: the same command line, as a Ray job, on a copy of its inputs.

On the submitting machine, `command_line` and `cargo` say what travels, `submission` sends and follows it, and
`results` brings back what it made. On the head, `runner` runs it in a `workspace`. A `ticket` ties the two together.
"""
