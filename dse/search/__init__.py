"""Choosing which designs to send to the tool. Nothing here knows of Ray, Parquet or torch."""
