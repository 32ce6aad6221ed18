"""Reads `querybeat.toml`, and fills in the defaults that depend on the home folder."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from querybeat.config.home import Home
from querybeat.config.passwords import with_password
from querybeat.config.references import References
from querybeat.config.settings import (
    AzureConfig,
    ClusterConfig,
    Config,
    RangerConfig,
    S3Config,
    Section,
    SignInConfig,
    StorageConfig,
)
from querybeat.errors import Invalid, suggest

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FILE_URL = re.compile(r"(?P<scheme>sqlite|duckdb):///(?P<path>.+)")
_KERBEROS_FILE = re.compile(r"[?&;](?:keytab|ticket_cache)=(?:FILE:|DIR:)?([^&;?#]+)")
_SECTIONS: dict[tuple[str | int, ...], type[Section]] = {
    (): Config,
    ("storage",): StorageConfig,
    ("storage", "s3"): S3Config,
    ("storage", "azure"): AzureConfig,
    ("ranger",): RangerConfig,
    ("sign_in",): SignInConfig,
}


def load(home: Home) -> Config:
    references = References(home)
    try:
        given = Config.model_validate(references.expand(_read(home.configuration)))
        config = _with_defaults(given, home)
        check_roots(config, home, references.files)
        if config.sign_in:
            _check_sign_in(config.sign_in)
        _check_pairs(config)
    except ValidationError as error:
        raise Invalid(f"{home.configuration}: {_explain(error.errors()[0])}") from None
    except (Invalid, OSError, ValueError) as error:
        raise Invalid(f"{home.configuration}: {error}") from None
    return config


def names_default_cluster(home: Home) -> bool:
    return "default" in _read(home.configuration).get("clusters", {})


def _read(path: Path) -> Any:
    if not path.exists():
        return {}
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))


def _explain(error: ErrorDetails) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    if error["type"] == "tuple_type":
        return f'{key} must be a list, such as ["a", "b"].'
    if error["type"] == "string_too_short" and "encryption_key" in key:
        return f"{key} needs at least 32 characters. Make one with `openssl rand -base64 32`."
    if error["type"] != "extra_forbidden":
        return f"{key}: {error['msg']}."
    word = str(error["loc"][-1])
    section = _SECTIONS.get(error["loc"][:-1], ClusterConfig)
    if section is not Config and word in Config.model_fields:
        return f"Unknown key {key}. Move {word} above the first [section]."
    return f"Unknown key {key}. {suggest(word, section.model_fields)}"


def _with_defaults(config: Config, home: Home) -> Config:
    metastore = _absolute_url(config.metastore or f"sqlite:///{home.metastore}", home)
    clusters = {name: _complete(name, cluster, home) for name, cluster in config.clusters.items()}
    # Nodes that share a PostgreSQL metastore would each get a different embedded warehouse.
    if metastore.startswith("sqlite") and "default" not in clusters:
        embedded = ClusterConfig(url=f"duckdb:///{home.warehouse}")
        clusters["default"] = _complete("default", embedded, home)
    sign_in = config.sign_in
    if sign_in and sign_in.ca_file:
        sign_in = sign_in.model_copy(update={"ca_file": home.absolute(sign_in.ca_file)})

    def roots(key: str, default: Path) -> tuple[str, ...]:
        given = getattr(config, key) if key in config.model_fields_set else [str(default)]
        return tuple(root if "://" in root else str(home.absolute(root)) for root in given)

    return config.model_copy(
        update={
            "metastore": with_password(metastore, config.metastore_password, "metastore_password"),
            "sign_in": sign_in,
            "clusters": clusters,
            "data_roots": roots("data_roots", home.data),
            "script_roots": roots("script_roots", home.scripts),
            "spool_folder": home.absolute(config.spool_folder),
            "tls_certificate": config.tls_certificate and home.absolute(config.tls_certificate),
            "tls_key": config.tls_key and home.absolute(config.tls_key),
        }
    )


def _complete(name: str, cluster: ClusterConfig, home: Home) -> ClusterConfig:
    exactly_once = cluster.exactly_once
    if exactly_once is None:
        exactly_once = cluster.url.startswith("duckdb:")
    url = _absolute_url(cluster.url, home)
    url = with_password(url, cluster.password, f"clusters.{name}.password")
    return cluster.model_copy(update={"url": url, "exactly_once": exactly_once})


def _absolute_url(url: str, home: Home) -> str:
    if file := _FILE_URL.fullmatch(url):
        return f"{file['scheme']}:///{home.absolute(file['path'])}"
    return url


def check_roots(config: Config, home: Home, secret_files: Iterable[Path] = ()) -> None:
    urls = [config.metastore, *(cluster.url for cluster in config.clusters.values())]
    stores = [Path(file["path"]) for url in urls if (file := _FILE_URL.fullmatch(url))]
    keys = [Path(unquote(file)) for url in urls for file in _KERBEROS_FILE.findall(url)]
    keys = [key.resolve() for key in keys if key.is_absolute()]
    private = [home.path, config.spool_folder, *stores, *keys, *filter(None, [config.tls_key])]
    private += secret_files
    for root in (*config.data_roots, *config.script_roots):
        for path in private:
            if path.is_relative_to(_as_path(root)):
                raise Invalid(f"The root {root} holds {path}, which is private. Narrow the root.")
    for data in map(_as_path, config.data_roots):
        for scripts in map(_as_path, config.script_roots):
            if data.is_relative_to(scripts) or scripts.is_relative_to(data):
                raise Invalid(
                    "data_roots and script_roots overlap, so SQL could rewrite a script. "
                    "Give them separate folders."
                )


def _as_path(root: str) -> Path:
    """One spelling for each place, so that roots can be compared."""
    root = root.removeprefix("file://")
    root = re.sub(r"^s3[an]://", "s3://", root)
    return Path(re.sub(r"^(?:wasbs?|abfss?)://([^@/]+)[^/]*", r"az://\1", root))


def _check_sign_in(sign_in: SignInConfig) -> None:
    issuer = urlsplit(sign_in.issuer)
    schemes = ("https", "http") if issuer.hostname in _LOOPBACK else ("https",)
    if issuer.scheme not in schemes or not issuer.hostname or issuer.username or issuer.query:
        raise Invalid("sign_in.issuer must be the provider's https:// address.")
    if "/.well-known/" in issuer.path:
        raise Invalid("sign_in.issuer ends before /.well-known/. Remove the rest.")


def _check_pairs(config: Config) -> None:
    if bool(config.tls_certificate) != bool(config.tls_key):
        raise Invalid("tls_certificate and tls_key go together. Set both or neither.")
    for name, cluster in config.clusters.items():
        if cluster.suspend and not cluster.resume:
            raise Invalid(f"clusters.{name} could never wake. Add a resume command.")
        if cluster.min_size > cluster.max_size:
            raise Invalid(f"clusters.{name}: min_size is above max_size. Raise max_size.")
        if cluster.max_size > 1 and not cluster.scale:
            raise Invalid(f"clusters.{name}: max_size needs a scale command. Add one.")
