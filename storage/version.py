"""The version of the database format, which the folder and each of its files state."""

from dse.errors import InputError

FORMAT_VERSION = 1


def refuse_newer(version: int, where: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{where} has database format {version}, but this release of hlsdse reads up to format {FORMAT_VERSION}. "
            "Upgrade hlsdse, or name another database with --db."
        )
