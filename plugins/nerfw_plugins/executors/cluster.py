"""The workers of a Dask scheduler.

Dask logs the arguments of failed tasks and spills results to disk, so it is handed only
ciphertext. The run's key stays in the memory of the scheduler and the workers.
"""

import logging
import os
from concurrent.futures import CancelledError
from contextlib import suppress
from ipaddress import ip_address
from threading import local
from time import monotonic
from typing import Any, Self

import cloudpickle
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from distributed.comm import parse_address, parse_host_port

from nerfw.plugin import ConfigError, NerfwError, RemoteExecutor, log
from nerfw.plugin.executors import Responder, WorkerLostError

_PREFIX = "nerfw-"
_INSIST = "NERFW_ALLOW_UNENCRYPTED"
_NONCE_BYTES = 12
_SECONDS_BETWEEN_COUNTS = 2


class Cluster(RemoteExecutor):
    """The work reaches each worker once, as a Dask worker plugin."""

    def __enter__(self) -> Self:
        if not self.address:
            raise ConfigError("The executor 'dask' needs --scheduler ADDRESS.")
        _require_encryption("scheduler", self.address)
        try:
            self._client = Client(self.address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ConfigError(
                f"Cannot reach a Dask scheduler at {self.address}: {error}. Give the address that "
                "`dask scheduler` printed, and for tls:// set the certificates in Dask's settings."
            ) from None
        self._name, self._key = _PREFIX + self._client.id, AESGCM.generate_key(128)
        self._slots, self._next_count = 1, 0.0
        try:
            self._install()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *details: object) -> None:
        super().__exit__(*details)
        if self._client.status == "running":
            with suppress(Exception):  # If this fails, the next run clears up.
                self._client.unregister_worker_plugin(self._name)
        # Closing a client that has lost its scheduler logs a traceback.
        logging.getLogger("distributed.client").addFilter(silence := lambda _: False)
        self._client.close()
        logging.getLogger("distributed.client").removeFilter(silence)

    def _install(self) -> None:
        """Send the work to each worker, also to those that join or restart later."""
        for address in self._client.nthreads():  # A scheduler on loopback may listen elsewhere too.
            _require_encryption("worker", address)
        try:
            for name in self._client.run_on_scheduler(_left_by_killed_runs):
                self._client.unregister_worker_plugin(name)
            plugin = _SealedWork(cloudpickle.dumps(self.work), self._key)
            self._client.register_plugin(plugin, name=self._name)
        except ImportError as error:
            raise ConfigError(
                f"The cluster at {self.address} lacks code that this run needs: {error}. Install "
                "the same version of nerfw for its scheduler and workers as here."
            ) from None
        except OSError:  # A worker died meanwhile. The scheduler has the work for its successor.
            pass
        if not self._client.nthreads():
            log.warning("Waiting for workers to join %s.", self.address)

    def slots(self) -> int:
        if monotonic() > self._next_count and self._client.status == "running":
            self._slots = max(1, sum(self._client.nthreads().values()))
            self._next_count = monotonic() + _SECONDS_BETWEEN_COUNTS
        return self._slots

    def ask(self, request: bytes) -> bytes:
        try:
            sealed = _seal(self._key, request)
            future = self._client.submit(nerfw_task, self._name, sealed, pure=False)
            return _unseal(self._key, future.result())
        except (KilledWorker, CancelledError, OSError, RuntimeError):
            if self._client.status == "running":
                raise WorkerLostError from None
            raise NerfwError(f"The connection to the scheduler {self.address} was lost.") from None


def _require_encryption(role: str, address: str) -> None:
    """The run's key and the model must not cross a network in the clear."""
    scheme, location = parse_address(address)
    if scheme in ("tls", "wss", "inproc") or os.environ.get(_INSIST) == "1":
        return
    # A name is not looked up: it could mean another host a moment later.
    with suppress(ValueError):
        host = parse_host_port(location, default_port=0)[0]
        if host == "localhost" or ip_address(host).is_loopback:
            return
    raise ConfigError(
        f"The {role} {address} is not on loopback and has no TLS, so the model and the key to the "
        "notes would cross the network in the clear. Use a tls:// cluster, as the manual's page on "
        f"tagging shows, or set {_INSIST}=1 if you trust this network."
    )


class _SealedWork(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, work: bytes, key: bytes) -> None:
        self.work, self.key = work, key

    def setup(self, worker: Any) -> None:
        # Each of a worker's threads has its own copy, so the work need not be thread-safe.
        self._thread = local()

    def respond(self, request: bytes) -> bytes:
        if not hasattr(self._thread, "respond"):
            self._thread.respond = Responder(self.work)
        return _seal(self.key, self._thread.respond(_unseal(self.key, request)))


def nerfw_task(run: str, request: bytes) -> Any:
    return get_worker().plugins[run].respond(request)


def _left_by_killed_runs(dask_scheduler: Any) -> list[str]:
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith(_PREFIX)]
    return [name for name in ours if name.removeprefix(_PREFIX) not in dask_scheduler.clients]


def _seal(key: bytes, message: bytes) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, message, None)


def _unseal(key: bytes, sealed: bytes) -> bytes:
    return AESGCM(key).decrypt(sealed[:_NONCE_BYTES], memoryview(sealed)[_NONCE_BYTES:], None)
