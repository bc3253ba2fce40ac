"""A stand-in for every vendor, and made-up credentials for each.

The stand-in is a proxy on loopback that ends TLS itself and forwards nothing. The exporter finds it through
HTTPS_PROXY and SSL_CERT_FILE, so it asks for the real addresses, with no switch for tests.
"""

import base64
import json
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from lens_exporter.sources.vendors.adapters import ADAPTERS
from tests.support import ROOT

REPLIES = ROOT / "tests" / "vendor_replies"
NOW = 1_799_755_200.0  # Tuesday 2027-01-12 12:00 UTC, the time of the replies
MARK = "MARKEDSECRET"
TWILIO_SID = "AC" + "5ec2e7" * 5 + "00"


class Answer(NamedTuple):
    body: bytes = b""
    code: int = 200
    headers: tuple = ()


class Received(NamedTuple):
    method: str
    url: str
    headers: dict
    body: bytes


def document(name):
    return json.loads((REPLIES / f"{name}.json").read_text())


def recorded(name):
    """A file's name tells its status code, and whether it holds headers or a body."""
    stem = name.partition("/")[2]
    code = int(stem[4:7]) if stem.startswith("http") else 200
    if "headers_" in stem:
        return Answer(b"{}", code, tuple(document(name).items()))
    return Answer((REPLIES / f"{name}.json").read_bytes(), code)


def as_json(value, code=200):
    return Answer(json.dumps(value).encode(), code)


class StandIn(ThreadingHTTPServer):
    def __init__(self, certificate):
        super().__init__(("127.0.0.1", 0), _Proxy)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate)
        self.routes, self.tunnels, self.received, self.problems = {}, [], [], []
        self.closing = threading.Event()

    def expect(self, request, answer, headers=None):
        """`request` is "METHOD url", or "*" for any. A header that is given as None must be absent.

        `answer` is an Answer, the name of a recorded reply, or a function that writes to the connection.
        """
        self.routes[request] = recorded(answer) if isinstance(answer, str) else answer, headers or {}

    def hang(self, connection):
        """An answer that never comes."""
        self.closing.wait()

    def drip(self, start, again, pause=0.02):
        """An answer that never ends."""

        def answer(connection):
            connection.write(start)
            while not self.closing.wait(pause):
                connection.write(again)

        return answer


class _Quiet(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass


class _Proxy(_Quiet):
    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_response(200)
        self.end_headers()
        with suppress(OSError), self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
            _Vendor(inner, self.client_address, self.server)


class _Vendor(_Quiet):
    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Received(self.command, f"https://{headers['host']}{self.path}", headers, body)
        self.server.received.append(request)
        route = self.server.routes.get(f"{request.method} {request.url}") or self.server.routes.get("*")
        if route is None:
            self.server.problems.append(f"unexpected: {request.method} {request.url}")
        answer, expected = route or (Answer(code=501), {})
        self.server.problems += [
            f"{request.url}: {name} is {headers.get(name)!r}, not {value!r}"
            for name, value in expected.items()
            if headers.get(name) != value
        ]
        if callable(answer):
            answer(self.wfile)
            return
        self.send_response(answer.code)
        for name, value in (*answer.headers, ("content-length", len(answer.body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    do_POST = do_GET


@pytest.fixture
def stand_in(no_network, tmp_path):
    """Fails the test on a request that it did not expect, or that has a wrong header."""
    certificate = tmp_path / "stand-in.pem"
    certificate.write_bytes(_certificate())
    with StandIn(certificate) as server, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        patch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{server.server_port}")
        patch.setenv("SSL_CERT_FILE", str(certificate))
        patch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        yield server
        server.closing.set()
        server.shutdown()
    assert not server.problems


@cache
def _certificate():
    """Self-signed, for every official host, with its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=vendor stand-in")
    hosts = [x509.DNSName(host) for adapter in ADAPTERS for host in adapter.hosts]
    hosts += map(x509.DNSName, ["api.telegram.org", "discord.com", "hooks.slack.com", "ntfy.sh"])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False).sign(key, hashes.SHA256())
    return certificate.public_bytes(serialization.Encoding.PEM) + pem(key).encode()


def pem(key):
    layout = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*layout).decode()


@cache
def voximplant_key():
    return rsa.generate_private_key(65537, 2048)


def token(sub="user-1", exp=NOW + 3 * 86_400, **claims):
    """A JWT that nobody has signed."""
    payload = json.dumps({"sub": sub, "exp": exp, "email": "someone@example.com", **claims}).encode()
    return f"eyJhbGciOiJub25lIn0.{base64.urlsafe_b64encode(payload).decode().rstrip('=')}.{MARK}"


def login(access_token, **more):
    return {"access_token": access_token, "refresh_token": f"refresh-{MARK}", **more}


def row(source="manual", auth_type="oauth", id="a1b2c3", **more):
    return {"id": id, "label": "someone@example.com", "source": source, "auth_type": auth_type, **more}


CODEX_TOKEN = token(**{"https://api.openai.com/auth": {"chatgpt_account_id": "workspace-1"}})
KEY, CLAUDE_TOKEN, CLAUDE_KEY, KIMI_KEY = (
    f"{start}-{MARK}-0001" for start in ("key", "sk-ant-oat01", "sk-ant-api03", "sk-kimi")
)


def credentials_of(vendor):
    """The `env` and `auth` that give a profile one account with this vendor."""
    claude = row("hermes_pkce", **login(CLAUDE_TOKEN, expires_at_ms=(NOW + 3 * 86_400) * 1000))
    if vendor == "voximplant":
        private_key = pem(voximplant_key()).replace("\n", "\\n")
        return {
            "env": {"VOXIMPLANT_ACCOUNT_ID": 4711, "VOXIMPLANT_KEY_ID": MARK, "VOXIMPLANT_PRIVATE_KEY": private_key}
        }
    return {
        "codex": {"auth": {"providers": {"openai-codex": {"tokens": login(CODEX_TOKEN)}}}},
        "anthropic": {"auth": {"credential_pool": {"anthropic": [claude]}}},
        "nous": {"auth": {"providers": {"nous": login(token(), agent_key=f"agent-{MARK}")}}},
        "grok": {"auth": {"providers": {"xai-oauth": {"tokens": login(token())}}}},
        "kimi": {"env": {"KIMI_API_KEY": KIMI_KEY}},
        "kimi-coding-cn": {"env": {"KIMI_CN_API_KEY": KEY}},
        "minimax-oauth": {"auth": {"providers": {"minimax-oauth": login(KEY)}}},
        "copilot": {"env": {"COPILOT_GITHUB_TOKEN": KEY}},
        "zai": {"env": {"GLM_API_KEY": KEY}},
        "twilio": {"env": {"TWILIO_ACCOUNT_SID": TWILIO_SID, "TWILIO_AUTH_TOKEN": KEY}},
        "contextdev": {"env": {"CONTEXT_DEV_API_KEY": KEY}},
        "realitydefender": {"env": {"RealityDefender_API_KEY": KEY}},
        "hive": {"env": {"HIVE_API_KEY": KEY, "HIVE_CREDIT_REMAINING": "'$1,234.50'"}},
    }.get(vendor, {"env": {f"{vendor.upper().replace('-', '_')}_API_KEY": KEY}})


_TWILIO = f"GET https://api.twilio.com/2010-04-01/Accounts/{TWILIO_SID}"
_TYPES = "".join(f"&usage_types={each}" for each in ("message_count", "thread_count", "inbox_count", "storage_bytes"))
# Each vendor's requests at NOW, with a good reply to each.
REQUESTS = {
    "codex": {"GET https://chatgpt.com/backend-api/wham/usage": "usage"},
    "anthropic": {"GET https://api.anthropic.com/api/oauth/usage": "usage"},
    "nous": {"GET https://portal.nousresearch.com/api/oauth/account": "account"},
    "openrouter": {
        "GET https://openrouter.ai/api/v1/key": "key",
        "GET https://openrouter.ai/api/v1/credits": "credits",
    },
    "deepseek": {"GET https://api.deepseek.com/user/balance": "balance"},
    "grok": {
        "GET https://cli-chat-proxy.grok.com/v1/billing?format=credits": "billing_credits",
        "GET https://cli-chat-proxy.grok.com/v1/auto-topup-rule": "auto_topup_rule",
    },
    "kimi": {"GET https://api.kimi.com/coding/v1/usages": "usages_counters"},
    "zai": {"GET https://api.z.ai/api/monitor/usage/quota/limit": "quota_tokens"},
    "kimi-coding-cn": {"GET https://api.moonshot.cn/v1/users/me/balance": "balance"},
    "minimax": {"GET https://api.minimax.io/v1/token_plan/remains": "remains"},
    "minimax-cn": {"GET https://api.minimaxi.com/v1/token_plan/remains": "remains"},
    "minimax-oauth": {"GET https://api.minimax.io/v1/token_plan/remains": "remains"},
    "opencode-go": {"GET https://opencode.ai/zen/go/v1/usage": "usage"},
    "copilot": {"GET https://api.github.com/copilot_internal/user": "user"},
    "ai-gateway": {"GET https://ai-gateway.vercel.sh/v1/credits": "credits"},
    "novita": {"GET https://api.novita.ai/openapi/v1/billing/balance/detail": "balance"},
    "deepinfra": {
        "GET https://api.deepinfra.com/payment/checklist?compute_owed=true": "checklist",
        "GET https://api.deepinfra.com/payment/usage?from=current": "usage",
    },
    "fireworks": {
        "GET https://api.fireworks.ai/v1/accounts": "accounts",
        "GET https://api.fireworks.ai/v1/accounts/org-example/billing/summary"
        "?startTime=2027-01-01T00%3A00%3A00Z&endTime=2027-01-13T00%3A00%3A00Z": "billing_summary",
    },
    "firecrawl": {"GET https://api.firecrawl.dev/v2/team/credit-usage": "credit_usage"},
    "scrapecreators": {"GET https://api.scrapecreators.com/v1/account/credit-balance": "credit_balance"},
    "agentmail": {
        f"GET https://api.agentmail.to/v0/metrics/usage?limit=1&descending=true{_TYPES}": "usage",
        "GET https://api.agentmail.to/v0/organizations": "organization",
    },
    "brightdata": {"GET https://api.brightdata.com/customer/balance": "balance"},
    "monid": {
        "GET https://api.monid.ai/v1/wallet/balance": "balance",
        "GET https://api.monid.ai/v1/runs?limit=100": "runs",
    },
    "twilio": {
        f"{_TWILIO}/Balance.json": "balance",
        f"{_TWILIO}/Usage/Records/ThisMonth.json?Category=totalprice": "usage_this_month",
    },
    "voximplant": {"POST https://api.voximplant.com/platform_api/GetAccountInfo/": "account_info"},
    "contextdev": {"GET https://api.context.dev/v1/org/logs?limit=1": "logs"},
    "vapi": {"POST https://api.vapi.ai/analytics": "http201_analytics"},
    "realitydefender": {
        "GET https://api.prd.realitydefender.xyz/api/v2/media/users/pages/0"
        "?size=1&startDate=2027-01-01&endDate=2027-01-12": "media_page"
    },
}


def serve(stand_in, vendor, *answers, headers=None):
    """`answers` replace the good replies to the vendor's first requests. A string names a recorded one."""
    for index, (request, good) in enumerate(REQUESTS[vendor].items()):
        answer = answers[index] if index < len(answers) else good
        stand_in.expect(request, f"{vendor}/{answer}" if isinstance(answer, str) else answer, headers)


def write_credentials(folder, env=None, auth=None, config=None, anthropic_login=None):
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        ".env": None if env is None else "".join(f"{name}={value}\n" for name, value in env.items()),
        "auth.json": None if auth is None else json.dumps(auth),
        "config.yaml": None if config is None else json.dumps(config),
        ".anthropic_oauth.json": None if anthropic_login is None else json.dumps(anthropic_login),
    }
    for name, text in files.items():
        if text is not None:
            (folder / "new").write_text(text, encoding="utf-8")
            (folder / "new").replace(folder / name)


def write_every_credential(folder):
    """One account with each of the vendors."""
    env, auth = {}, {"providers": {}, "credential_pool": {}}
    for files in (credentials_of(adapter.vendor) for adapter in ADAPTERS):
        env |= files.get("env", {})
        for part, entries in files.get("auth", {}).items():
            auth[part] |= entries
    write_credentials(folder, env, auth)


def openrouter_spent(month, today=0, week=None):
    return as_json({"data": {"usage_monthly": month, "usage_daily": today, "usage_weekly": week}})


def deepseek_has(amount, currency="USD"):
    return as_json({"balance_infos": [{"currency": currency, "total_balance": str(amount)}]})
