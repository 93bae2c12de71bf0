"""The report of a search: one HTML page that opens offline. `dse.report.page` writes it."""
