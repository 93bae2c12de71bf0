"""The nodes of `dse cluster up`, which stand until `dse cluster down`: what to start, starting it, and the record."""
