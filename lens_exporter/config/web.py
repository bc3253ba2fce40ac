"""The keys of `--web.config.file`: those of Prometheus's exporter toolkit that we support."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from lens_exporter.config.file import load_file
from lens_exporter.config.section import Section

_BCRYPT = re.compile(r"\$2[abxy]\$(0[4-9]|[12][0-9]|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}")


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", path)


def _hash(text: str) -> str:
    if not _BCRYPT.fullmatch(text):  # it may be a password, so the message does not quote it
        raise ValueError("it is not a bcrypt hash; make one with `htpasswd -nBC 10 ''`, and paste it from its $ on")
    return text


def _user(name: str) -> str:
    if not name or ":" in name:
        raise ValueError("a user's name cannot be empty or have a colon")
    return name


File = Annotated[Path, AfterValidator(_beside_the_file)]
Version = Literal["TLS12", "TLS13"]


class _SecuritySection(Section):
    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, values: object) -> object:
        """Here an empty key is an error: with its entries still commented out, the server would be left open."""
        if isinstance(values, dict) and (blank := [key for key in cls.model_fields if values.get(key, "") is None]):
            raise ValueError(f"{blank[0]} has no value; fill it in, or remove the key")
        return values


class TlsConfig(_SecuritySection):
    cert_file: File
    key_file: File
    client_auth_type: Literal["NoClientCert", "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"] = "NoClientCert"
    client_ca_file: File | None = None
    client_allowed_sans: list[str] | None = Field(None, min_length=1)
    min_version: Version = "TLS12"
    max_version: Version = "TLS13"

    @property
    def requires_certificate(self) -> bool:
        return self.client_auth_type == "RequireAndVerifyClientCert"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.client_ca_file is None) != (self.client_auth_type == "NoClientCert"):
            raise ValueError("to check client certificates, give both client_ca_file and client_auth_type")
        if self.client_allowed_sans and not self.requires_certificate:
            raise ValueError("client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert")
        if self.min_version > self.max_version:
            raise ValueError("min_version is above max_version")
        return self


class WebConfig(_SecuritySection):
    tls_server_config: TlsConfig | None = None
    basic_auth_users: dict[Annotated[str, AfterValidator(_user)], Annotated[str, AfterValidator(_hash)]] = {}

    @property
    def has_auth(self) -> bool:
        return bool(self.basic_auth_users or (self.tls_server_config and self.tls_server_config.requires_certificate))


def load_web_config(path: Path | None) -> WebConfig:
    return load_file(WebConfig, path.expanduser(), "--web.config.file") if path else WebConfig()
