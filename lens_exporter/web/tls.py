"""TLS, with certificates that are read again when they are renewed."""

import logging
import socket
import ssl
from pathlib import Path
from typing import Any

from lens_exporter.common.errors import ExporterError
from lens_exporter.config.web import TlsConfig

log = logging.getLogger(__name__)

_VERSIONS = {"TLS12": ssl.TLSVersion.TLSv1_2, "TLS13": ssl.TLSVersion.TLSv1_3}


class Tls:
    def __init__(self, config: TlsConfig) -> None:
        self._config = config
        self._files = [path for path in (config.cert_file, config.key_file, config.client_ca_file) if path]
        self._contents = [*map(_read, self._files)]
        self._context = _context(config)

    def wrap(self, connection: socket.socket) -> ssl.SSLSocket:
        return self._context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)

    def shake_hands(self, secured: ssl.SSLSocket) -> None:
        """It waits for the client, so call it on the connection's own thread."""
        secured.do_handshake()
        if allowed := self._config.client_allowed_sans:
            certificate: dict[str, Any] = secured.getpeercert() or {}
            if not any(name in allowed for _, name in certificate.get("subjectAltName", ())):
                raise ssl.SSLCertVerificationError("the certificate has none of the allowed names")

    def refresh(self) -> None:
        """A renewal that is half done, or wrong, leaves the old certificate in use."""
        try:
            contents = [*map(_read, self._files)]
        except ExporterError:
            return
        if contents != self._contents:
            self._contents = contents
            try:
                self._context = _context(self._config)
                log.info("the TLS certificates were read again")
            except ExporterError as error:
                log.error("%s The certificate from before stays in use.", error)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ExporterError(f"cannot read {path}: {error.strerror}. Check the web config.") from error


def _context(config: TlsConfig) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version, context.maximum_version = _VERSIONS[config.min_version], _VERSIONS[config.max_version]
    try:
        context.load_cert_chain(config.cert_file, config.key_file, password="")  # or OpenSSL would prompt for one
    except OSError as error:
        raise ExporterError(
            f"{config.cert_file} and {config.key_file} are not a certificate and its key, in PEM and without a "
            "passphrase. Check the web config."
        ) from error
    if config.client_ca_file:
        try:
            context.load_verify_locations(config.client_ca_file)
        except OSError as error:
            raise ExporterError(f"{config.client_ca_file} has no certificate in PEM. Check the web config.") from error
        context.verify_mode = ssl.CERT_REQUIRED if config.requires_certificate else ssl.CERT_OPTIONAL
    return context
