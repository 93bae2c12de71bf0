"""What a job is submitted with: who sent it, and where its inputs and results belong."""

import getpass
import json
import socket
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Self

from dse.errors import SetupError

FORMAT_VERSION = 1
_METADATA_KEY = "hlsdse_ticket"


@dataclass(frozen=True, slots=True)
class Ticket:
    """It travels in the job's metadata. Its paths are the submitting machine's."""

    id: str
    version: str
    """Of hlsdse, on the submitting machine."""
    submitter: str
    command_line: str
    fingerprint: str
    """The same for the same command line and inputs."""
    workspace: str
    out: str
    """The file or folder that the command writes."""
    db: str
    db_copy: str | None
    """The name of the head's copy of the database. None if the job uses the database itself."""
    packages: int
    """Into how many parts the upload is cut."""

    def package(self, index: int) -> str:
        return f"_ray_pkg_{self.id}{index:02x}.zip"

    def to_metadata(self) -> dict[str, str]:
        return {_METADATA_KEY: json.dumps({"format": FORMAT_VERSION, **asdict(self)})}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str] | None) -> Self | None:
        if not metadata or _METADATA_KEY not in metadata:
            return None
        stored = json.loads(metadata[_METADATA_KEY])
        if stored["format"] > FORMAT_VERSION:
            raise SetupError(f"a job has format {stored['format']}, from hlsdse {stored['version']}; upgrade this one")
        return cls(**{field.name: stored[field.name] for field in fields(cls)})


def this_user() -> str:
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # A container's user may have no name.
        return socket.gethostname()
