"""Joining a running cluster, and naming the cause when that fails."""

import json
import logging
import socket
import ssl
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, Security
from distributed.comm import get_address_host_port
from distributed.versions import VersionMismatchWarning

from dfuzzy.blocks.waiting import patience_for_workers, worker_threads
from dfuzzy.errors import ClusterError, InputError
from dfuzzy.tables.phrases import plural
from dfuzzy.workflows.output import Output
from dfuzzy.workflows.steps import Cluster

CONNECT_SECONDS = 10
_CLOSE_SECONDS = 5
_NOTHING_LISTENS = "nothing listens there. Check the address, and that the scheduler runs."
_TLS_OPTIONS = "--tls-ca-file, --tls-cert and --tls-key"


@contextmanager
def joined(settings: Cluster, output: Output) -> Iterator[Any]:
    """Yield a client of the scheduler that the settings name, once enough workers are there."""
    address = settings.scheduler or _address_in(settings.scheduler_file or "")
    with _without_dask_logs():
        client = _connect(address, _security(settings))
        try:
            _wait_for_workers(client, settings.wait_for_workers or 1, output)
            yield client
        finally:
            with suppress(OSError):  # a lost scheduler takes no leave
                client.close(timeout=_CLOSE_SECONDS)


def _address_in(path: str) -> str:
    # Dask would wait for the file without end.
    if not Path(path).is_file():
        raise InputError(f"There is no scheduler file {path}. Start the scheduler first.")
    try:
        return str(json.loads(Path(path).read_bytes())["address"])
    except (ValueError, LookupError, TypeError):
        raise InputError(
            f"{path} names no scheduler. Give the file that `dask scheduler` wrote."
        ) from None


def _security(settings: Cluster) -> Security:
    """Dask's own TLS settings, with the options laid over them."""
    given = {
        "tls_ca_file": settings.tls_ca_file,
        "tls_client_cert": settings.tls_cert,
        "tls_client_key": settings.tls_key,
    }
    security = Security(**{name: path for name, path in given.items() if path})
    for name in given:
        path = getattr(security, name)
        if path and "\n" not in path and not Path(path).is_file():  # Dask also takes PEM text
            raise InputError(f"There is no file {path}, which the TLS settings name.")
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise InputError(
            f"The TLS files cannot be used ({error}). They must be readable PEM files, and the "
            "key must be the certificate's."
        ) from None
    return security


def _connect(address: str, security: Security) -> Any:
    has_certificate = bool(security.tls_ca_file and security.tls_client_cert)
    if "://" not in address and has_certificate:
        address = f"tls://{address}"
    if address.startswith("tls://") and not has_certificate:
        raise InputError(f"{address} needs a certificate. Give {_TLS_OPTIONS}.")
    try:
        # The check of the cluster says which differences matter.
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return Client(address, security=security, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        cause = _why_refused(error, address)
        raise ClusterError(f"Cannot join the scheduler at {address}: {cause}") from None


def _is_closed(address: str) -> bool:
    """Dask reports only its last try, which its own deadline can cut short of the refusal."""
    try:
        socket.create_connection(get_address_host_port(address), timeout=1).close()
    except (OSError, ValueError) as error:
        return isinstance(error, ConnectionRefusedError)
    return False


def _why_refused(error: BaseException, address: str) -> str:
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    said = " ".join(map(repr, causes))
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return "its certificate has expired, or is from another authority. Check --tls-ca-file."
    if "ConnectionRefusedError" in said:
        return _NOTHING_LISTENS
    if "gaierror" in said:
        return "the host is not known. Check the address."
    if any(sign in said for sign in ("SSLError", "CommClosedError", "ConnectionResetError")):
        if address.startswith("tls://"):
            return (
                "it refused this client's certificate, or does not use TLS. Check that --tls-cert "
                "is from the cluster's authority, and has not expired."
            )
        return (
            f"it closed the connection. If it requires TLS, write tls:// and give {_TLS_OPTIONS}."
        )
    if isinstance(error, OSError):
        if _is_closed(address):
            return _NOTHING_LISTENS
        return f"it did not answer in {CONNECT_SECONDS} s. Check the address, and any firewall."
    return f"{str(error).rstrip('.')}. Check the address, and Dask's TLS settings."


def _wait_for_workers(client: Any, n_workers: int, output: Output) -> None:
    if len(worker_threads(client)) < n_workers:
        output.note(f"Waiting for {plural(n_workers, 'worker')}.")
    start, patience = time.monotonic(), patience_for_workers()
    while (present := len(worker_threads(client))) < n_workers:
        if time.monotonic() - start > patience:
            raise ClusterError(
                f"Only {present} of {plural(n_workers, 'worker')} joined in {patience:g} s. Start "
                f"more workers{', or lower --wait-for-workers' * (n_workers > 1)}."
            )
        time.sleep(0.2)


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Dask logs tracebacks for a lost connection, which gets a message of ours."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
