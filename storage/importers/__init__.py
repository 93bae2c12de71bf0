"""Importers of outside labels. `storage.importers.detect.import_path` picks the one that fits a path."""
