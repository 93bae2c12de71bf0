"""What a cluster knows of a job: the ticket that it was submitted with, and how far it has come."""

import getpass
import json
import socket
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from cluster.jobs.api import Cluster
from cluster.status import JobStatus, read_status
from dse.errors import InputError, SetupError

FORMAT_VERSION = 1
PACKER = "results-of-"
"""How the name begins of a job that only packs the results of another."""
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


@dataclass(frozen=True, slots=True)
class Job:
    """Ray's record of a submitted job."""

    record: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.record["submission_id"]

    @property
    def state(self) -> str:
        """pending, running, succeeded, failed or stopped."""
        return self.record["status"].lower()

    @property
    def ended(self) -> bool:
        return self.state not in ("pending", "running")

    @property
    def exit_status(self) -> int | None:
        return self.record.get("driver_exit_code")

    @property
    def ticket(self) -> Ticket | None:
        """None for a job that `dse` did not submit."""
        return Ticket.from_metadata(self.record.get("metadata"))

    @property
    def progress(self) -> JobStatus | None:
        return read_status(self.record.get("metadata"))

    @property
    def command_line(self) -> str:
        return self.ticket.command_line if self.ticket else self.record["entrypoint"]

    @property
    def started_at(self) -> float:
        return (self.record["start_time"] or 0) / 1000

    @property
    def seconds(self) -> float:
        return max(0.0, (self.record["end_time"] or time.time() * 1000) / 1000 - self.started_at)


def list_jobs(cluster: Cluster) -> list[Job]:
    return [Job(record) for record in cluster.jobs() if not record["submission_id"].startswith(PACKER)]


def find_job(cluster: Cluster, name: str | None) -> Job:
    """The job of this name, or the only one whose name begins so. With no name, this user's latest."""
    jobs = list_jobs(cluster)
    if name is None:
        found = [job for job in jobs if job.ticket and job.ticket.submitter == this_user()][-1:]
    else:
        found = [job for job in jobs if job.name == name] or [job for job in jobs if name and job.name.startswith(name)]
    if len(found) > 1:
        raise InputError(f"{name!r} could be any of {len(found)} jobs, such as {found[-2].name} or {found[-1].name}")
    if not found:
        which = "of yours" if name is None else f"called {name!r}"
        raise InputError(f"the cluster at {cluster.address} has no job {which}; `dse jobs list` shows its jobs")
    return found[0]
