"""Runs an application with uvicorn, until SIGTERM or Ctrl-C."""

import socket
import ssl
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from nerfw.errors import ConfigError
from nerfw.progress import log
from nerfw.serving.access import is_loopback


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Give another --host or --port."
        ) from None
    # asyncio sets this only on its own sockets. Without it, each body waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(
    app: ASGIApp, listener: socket.socket, certificate: Path | None = None, key: Path | None = None
) -> None:
    """On a signal it answers the requests that it has, and then raises the signal again."""
    config = uvicorn.Config(
        app,
        access_log=False,  # A careless client puts a note in the URL.
        log_level="warning",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        ws="none",
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except ssl.SSLError:
        raise ConfigError(
            "--tls-cert and --tls-key must be a certificate and its key, both in PEM."
        ) from None
    host, port = listener.getsockname()[:2]
    if not (certificate or is_loopback(host)):
        log.warning("Notes and the token travel unencrypted. Add --tls-cert, or a proxy with TLS.")
    address = f"[{host}]" if ":" in host else host
    log.info("Serving on %s://%s:%d", "https" if certificate else "http", address, port)
    uvicorn.Server(config).run([listener])
