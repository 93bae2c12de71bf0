"""The Parquet database of labels, and the importers that fill it."""
