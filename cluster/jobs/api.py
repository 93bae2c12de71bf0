"""A cluster as its dashboard's HTTP API shows it.

Ray's own client is not used: it takes a second to import, has no time-outs, and cannot download a file.
"""

import http.client
import ipaddress
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from http import HTTPStatus
from importlib.metadata import version
from typing import IO, Any, Self
from urllib.parse import SplitResult, quote, urlencode, urlsplit

from cluster.jobs.token import WHERE_TO_PUT_IT, Token, find_token
from dse.errors import SetupError

DEFAULT_DASHBOARD_PORT = 8265
_CONNECT_SECONDS = 5.0
_GREETING_SECONDS = 10.0
_ANSWER_SECONDS = 120.0
_THE_ADDRESS = f"The address is that of the cluster's dashboard, as in http://127.0.0.1:{DEFAULT_DASHBOARD_PORT}"


class UnreachableError(SetupError):
    """No answer came, which may pass."""


class RefusedError(SetupError):
    """The cluster answered a request with an error."""

    def __init__(self, address: str, status: int, text: str) -> None:
        last_line = text.strip().rpartition("\n")[2][:300]
        super().__init__(f"the cluster at {address} answered with HTTP status {status}: {last_line}")
        self.status, self.text = status, text


class Cluster:
    def __init__(self, address: str, token: Token | None) -> None:
        self._url, self._token = _parse(address), token
        self.address = self._url.geturl()
        self.host = str(self._url.hostname)
        self.ray_version = ""

    @classmethod
    def open(cls, address: str) -> Self:
        """Raises SetupError within seconds if the address, the token or Ray's version is wrong."""
        cluster = cls(address, find_token())
        cluster._greet()
        here = version("ray")
        if cluster.ray_version.split(".")[:2] != here.split(".")[:2]:
            raise SetupError(
                f"the cluster at {cluster.address} runs Ray {cluster.ray_version}, but this machine has {here}; "
                "install the same release of hlsdse on both"
            )
        return cluster

    def authenticated(self) -> Self:
        """For a node that is to join: ours always check a token, and cannot talk to nodes that do not."""
        if self._token is None:
            raise SetupError(f"the cluster at {self.address} has token authentication off; restart it with that on")
        return self

    def page(self, job: str) -> str:
        return f"{self.address}/#/jobs/{quote(job, safe='')}"

    def jobs(self) -> list[dict[str, Any]]:
        """The submitted jobs, oldest first."""
        jobs = (job for job in self._json("GET", "/api/jobs/") if job.get("submission_id"))
        return sorted(jobs, key=lambda job: job["start_time"] or 0)

    def job(self, name: str) -> dict[str, Any]:
        return self._json("GET", _job_path(name))

    def log(self, name: str) -> str:
        return self._json("GET", f"{_job_path(name)}/logs")["logs"]

    def submit(self, name: str, entrypoint: str, metadata: Mapping[str, str], variables: Mapping[str, str]) -> None:
        job = {"submission_id": name, "entrypoint": entrypoint, "metadata": metadata}
        self._json("POST", "/api/jobs/", json.dumps(job | {"runtime_env": {"env_vars": variables}}).encode())

    def stop(self, name: str) -> None:
        self._json("POST", f"{_job_path(name)}/stop")

    def nodes(self) -> list[dict[str, Any]]:
        """The live nodes, the head first."""
        nodes = self._json("GET", "/api/v0/nodes?detail=1&limit=10000")["data"]["result"]["result"]
        return sorted((node for node in nodes if node["state"] == "ALIVE"), key=lambda node: not node["is_head_node"])

    def upload(self, package: str, content: bytes) -> None:
        """Put a package in the head's memory. Asking for it sets the time, ten minutes on, at which Ray drops it."""
        with self._request("PUT", f"/api/packages/gcs/{package}", content):
            pass
        with self._request("GET", f"/api/packages/gcs/{package}"):
            pass

    def download(self, node_id: str, name: str, file: IO[bytes]) -> None:
        """Copy a file that lies among a node's logs."""
        query = urlencode({"node_id": node_id, "filename": name, "lines": -1, "timeout": 3600})
        with self._request("GET", f"/api/v0/logs/file?{query}") as response:
            shutil.copyfileobj(response, file)

    def _greet(self) -> None:
        try:
            self.ray_version = str(self._json("GET", "/api/version", seconds=_GREETING_SECONDS)["ray_version"])
        except RefusedError as error:
            if error.status == HTTPStatus.UNAUTHORIZED and self._token:
                self._token = None  # This is how a cluster without authentication answers to a token.
                return self._greet()
            raise SetupError(self._explain(error)) from None
        except (KeyError, TypeError):
            raise self._not_ray() from None

    def _explain(self, error: RefusedError) -> str:
        if error.status not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return f"{self.address} answers with HTTP status {error.status}, not as a Ray cluster does. {_THE_ADDRESS}"
        problem = f"refuses the token in {self._token.source}" if self._token else "wants its token"
        return f"the cluster at {self.address} {problem}; {WHERE_TO_PUT_IT}"

    def _not_ray(self) -> SetupError:
        return SetupError(f"what answers at {self.address} is not a Ray dashboard. {_THE_ADDRESS}")

    def _json(self, method: str, path: str, body: bytes | None = None, seconds: float = _ANSWER_SECONDS) -> Any:
        with self._request(method, path, body, seconds) as response:
            try:
                return json.load(response)
            except ValueError:
                raise self._not_ray() from None

    @contextmanager
    def _request(
        self, method: str, path: str, body: bytes | None = None, seconds: float = _ANSWER_SECONDS
    ) -> Iterator[http.client.HTTPResponse]:
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        headers = {"Authorization": f"Bearer {self._token.secret}"} if self._token else {}
        try:
            with closing(kind(self.host, self._url.port, timeout=_CONNECT_SECONDS)) as connection:
                connection.connect()
                connection.sock.settimeout(seconds)
                connection.request(method, self._url.path + path, body, headers)
                response = connection.getresponse()
                if response.status != HTTPStatus.OK:
                    raise RefusedError(self.address, response.status, response.read(10**5).decode(errors="replace"))
                yield response
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or ("timed out" if isinstance(error, TimeoutError) else "not HTTP")
            raise UnreachableError(f"no cluster answers at {self.address} ({cause}). {_THE_ADDRESS}") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _parse(address: str) -> SplitResult:
    """A bare host or host:port stands for a dashboard over HTTP."""
    text = address.strip().partition("#")[0].rstrip("/")
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        if "://" not in text and url.port is None:
            url = url._replace(netloc=f"{url.netloc}:{DEFAULT_DASHBOARD_PORT}")
        plain = text.isascii() and text.isprintable() and not set(text) & set(" @?")
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            url.hostname.encode("idna")
            return url
    except ValueError:
        pass
    raise SetupError(f"{address!r} is not the address of a cluster. {_THE_ADDRESS}")


def _job_path(name: str) -> str:
    return f"/api/jobs/{quote(name, safe='')}"
