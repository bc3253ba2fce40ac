"""TLS, client certificates and basic auth."""

import base64
import ipaddress
import json
import socket
import ssl
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPException, HTTPSConnection

import bcrypt
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import missing, program
from tests.support.process import EXPORTER, PATIENCE

HASH = bcrypt.hashpw("pässword".encode(), bcrypt.gensalt(4, prefix=b"2a")).decode()
TLS = {"cert_file": "server.crt", "key_file": "server.key"}
CLIENTS = TLS | {"client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "clients.crt"}
ROUTES = "/metrics", "/", "/-/healthy", "/-/ready", "/sessions", "/sessions/default/s", "/runbook", "/nowhere"


def issue(folder, name, passphrase=None):
    """A certificate that signs itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    names = x509.SubjectAlternativeName([x509.DNSName(name), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    locked = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    pem = serialization.Encoding.PEM
    (folder / f"{name}.key").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, locked))
    (folder / f"{name}.crt").write_bytes(certificate.public_bytes(pem))
    return certificate.public_bytes(pem)


def basic(credentials):
    return {"Authorization": f"Basic {base64.b64encode(credentials.encode()).decode()}"}


@pytest.fixture
def serve(processes, live_hermes, home, state, tmp_path):
    issue(tmp_path, "server")
    issue(tmp_path, "stranger")
    issue(tmp_path, "locked", b"passphrase")
    (tmp_path / "clients.crt").write_bytes(issue(tmp_path, "prometheus") + issue(tmp_path, "intern"))

    def serve(*flags, **web_config):
        (tmp_path / "web.yml").write_text(json.dumps(web_config))
        exporter = processes.serve(home, state, "--web.config.file", tmp_path / "web.yml", *flags)
        exporter.listening = r"serving https?://127\.0\.0\.1:(\d+)/metrics"
        return exporter

    return serve


@pytest.fixture
def fetch(tmp_path):
    """/metrics over TLS, or None where the connection is refused."""

    def fetch(exporter, client=None, newest=ssl.TLSVersion.TLSv1_3):
        context = ssl.create_default_context(cafile=tmp_path / "server.crt")
        context.maximum_version = newest
        if client:
            context.load_cert_chain(tmp_path / f"{client}.crt", tmp_path / f"{client}.key")
        with closing(HTTPSConnection("127.0.0.1", exporter.port, timeout=PATIENCE, context=context)) as connection:
            try:
                connection.request("GET", "/metrics")
                return connection.getresponse().read().decode()
            except (ssl.SSLError, ConnectionError):
                return None

    return fetch


def test_nothing_is_served_without_the_password(serve):
    exporter = serve("--log.level", "debug", basic_auth_users={"prometheus": HASH})
    right = basic("prometheus:pässword")
    assert b"lens_exporter_build_info" in exporter.get("/metrics", right).body
    wrong = {}, basic("prometheus:"), basic("other:pässword"), basic("prometheus:" + "x" * 200)
    for headers in (*wrong, {"Authorization": "Basic !"}, {"Authorization": "Bearer pässword"}):
        for route in ROUTES:
            reply = exporter.get(route, headers)
            assert (reply.status, reply.body) == (401, b"Unauthorized.\n")
            assert reply.headers["WWW-Authenticate"].startswith("Basic")
    assert exporter.get("/-/healthy", right).status == 200
    assert "ssword" not in exporter.log


def test_tls_serves_beside_a_silent_client_and_follows_a_renewal(serve, fetch, tmp_path):
    exporter = serve(tls_server_config=TLS | {"min_version": "TLS13"})
    with socket.create_connection(("127.0.0.1", exporter.port)):
        assert f'lens_exporter_pages_info{{url="https://127.0.0.1:{exporter.port}"}}' in fetch(exporter)
    assert fetch(exporter, newest=ssl.TLSVersion.TLSv1_2) is None
    with pytest.raises((ConnectionError, HTTPException)):
        exporter.get("/metrics")

    (tmp_path / "server.key").write_text("half written")
    exporter.logged("The certificate from before stays in use")
    assert fetch(exporter)
    issue(tmp_path, "server")
    exporter.until(lambda: fetch(exporter))


@pytest.mark.parametrize(
    ("more", "admitted"),
    [
        ({}, {"prometheus", "intern"}),
        ({"client_allowed_sans": ["prometheus"]}, {"prometheus"}),
        ({"client_auth_type": "VerifyClientCertIfGiven"}, {"prometheus", "intern", None}),
    ],
)
def test_client_certificates(serve, fetch, more, admitted):
    exporter = serve(tls_server_config=CLIENTS | more)
    assert {client for client in ("prometheus", "intern", "stranger", None) if fetch(exporter, client)} == admitted


@pytest.mark.parametrize(
    ("web_config", "cause"),
    [
        ({"tls_server_config": TLS | {"cipher_suites": ["x"]}}, "unknown key 'tls_server_config.cipher_suites'"),
        ({"http_server_config": {"http2": False}}, "unknown key 'http_server_config'"),
        ({"basic_auth_user": {"a": HASH}}, "did you mean 'basic_auth_users'"),
        ({"basic_auth_users": {"a": "s3cret"}}, "basic_auth_users.a: it is not a bcrypt hash"),
        ({"basic_auth_users": None}, "web.yml: basic_auth_users has no value"),
        ({"tls_server_config": CLIENTS | {"client_allowed_sans": None}}, "client_allowed_sans has no value"),
        ({"basic_auth_users": {"a": None}}, "basic_auth_users.a"),
        ({"tls_server_config": {"cert_file": "server.crt"}}, "key_file"),
        ({"tls_server_config": TLS | {"key_file": "missing.key"}}, "missing.key: No such file"),
        ({"tls_server_config": TLS | {"key_file": "stranger.key"}}, "not a certificate and its key"),
        ({"tls_server_config": {"cert_file": "locked.crt", "key_file": "locked.key"}}, "without a passphrase"),
        ({"tls_server_config": TLS | {"client_ca_file": "clients.crt"}}, "give both"),
        ({"tls_server_config": CLIENTS | {"client_ca_file": "web.yml"}}, "has no certificate"),
        ({"tls_server_config": CLIENTS | {"client_auth_type": "RequireAnyClientCert"}}, "RequireAndVerifyClientCert"),
    ],
)
def test_a_bad_web_config_stops_the_start(serve, state, web_config, cause):
    exporter = serve(**web_config)
    assert exporter.wait() == 1
    assert cause in exporter.log
    assert ("Traceback" in exporter.log, "s3cret" in exporter.log, state.exists()) == (False, False, False)


def test_the_external_url_is_published(serve):
    exporter = serve("--web.external-url", "https://example.org/lens/").ready()
    assert exporter.scrape().by("url", "lens_exporter_pages_info") == {"https://example.org/lens": 1}
    assert "anyone who can reach" not in exporter.log


@pytest.mark.parametrize("users", [{}, {"prometheus": HASH}])
def test_listening_beyond_loopback_without_auth_is_warned_of(processes, live_hermes, home, state, tmp_path, users):
    isolated = program("unshare"), "--map-root-user", "--net"  # so that "every interface" is none
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        missing("unshare cannot make a network namespace here")
    (tmp_path / "web.yml").write_text(json.dumps({"basic_auth_users": users}))
    flags = "--web.listen-address", ":10642", "--web.config.file", tmp_path / "web.yml"
    exporter = processes.serve(home, state, *flags, command=(*isolated, *EXPORTER))
    exporter.logged("serving")
    assert ("anyone who can reach 0.0.0.0:10642" in exporter.log) == (not users)
