"""Reads `querybeat.toml`, and fills in the defaults that depend on the home folder."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from querybeat.config.home import Home
from querybeat.config.settings import (
    AzureConfig,
    ClusterConfig,
    Config,
    RangerConfig,
    S3Config,
    Section,
    StorageConfig,
)
from querybeat.errors import Invalid, suggest

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FILE_URL = re.compile(r"(?P<scheme>sqlite|duckdb):///(?P<path>.+)")
_KERBEROS_FILE = re.compile(r"[?&;](?:keytab|ticket_cache)=(?:FILE:|DIR:)?([^&;?#]+)")
_SECTIONS: dict[tuple[str | int, ...], type[Section]] = {
    (): Config,
    ("storage",): StorageConfig,
    ("storage", "s3"): S3Config,
    ("storage", "azure"): AzureConfig,
    ("ranger",): RangerConfig,
}


def load(home: Home) -> Config:
    try:
        config = _with_defaults(Config.model_validate(_read(home.configuration)), home)
        _check_roots(config, home)
        _check_pairs(config)
    except ValidationError as error:
        raise Invalid(f"{home.configuration}: {_explain(error.errors()[0])}") from None
    except (Invalid, OSError, ValueError) as error:
        raise Invalid(f"{home.configuration}: {error}") from None
    return config


def _read(path: Path) -> Any:
    if not path.exists():
        return {}
    return _expand(tomllib.loads(path.read_text(encoding="utf-8-sig")))


def _expand(value: Any) -> Any:
    match value:
        case str():
            return _VARIABLE.sub(_variable, value)
        case list():
            return [_expand(item) for item in value]
        case dict():
            return {key: _expand(item) for key, item in value.items()}
        case _:
            return value


def _variable(reference: re.Match[str]) -> str:
    name = reference[1]
    if name not in os.environ:
        raise Invalid(f"{reference[0]} is not set. Export {name} before starting Querybeat.")
    return os.environ[name]


def _explain(error: ErrorDetails) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    if error["type"] == "tuple_type":
        return f'{key} must be a list, such as ["a", "b"].'
    if error["type"] != "extra_forbidden":
        return f"{key}: {error['msg']}."
    word = str(error["loc"][-1])
    section = _SECTIONS.get(error["loc"][:-1], ClusterConfig)
    if section is not Config and word in Config.model_fields:
        return f"Unknown key {key}. Move {word} above the first [section]."
    return f"Unknown key {key}. {suggest(word, section.model_fields)}"


def _with_defaults(config: Config, home: Home) -> Config:
    metastore = _absolute_url(config.metastore or f"sqlite:///{home.metastore}", home)
    clusters = {name: _complete(cluster, home) for name, cluster in config.clusters.items()}
    # Nodes that share a PostgreSQL metastore would each get a different embedded warehouse.
    if metastore.startswith("sqlite") and "default" not in clusters:
        clusters["default"] = _complete(ClusterConfig(url=f"duckdb:///{home.warehouse}"), home)

    def roots(key: str, default: Path) -> tuple[str, ...]:
        given = getattr(config, key) if key in config.model_fields_set else [str(default)]
        return tuple(root if "://" in root else str(_absolute(root, home)) for root in given)

    return config.model_copy(
        update={
            "metastore": metastore,
            "clusters": clusters,
            "data_roots": roots("data_roots", home.data),
            "script_roots": roots("script_roots", home.scripts),
            "spool_folder": _absolute(config.spool_folder, home),
            "tls_certificate": config.tls_certificate and _absolute(config.tls_certificate, home),
            "tls_key": config.tls_key and _absolute(config.tls_key, home),
        }
    )


def _complete(cluster: ClusterConfig, home: Home) -> ClusterConfig:
    exactly_once = cluster.exactly_once
    if exactly_once is None:
        exactly_once = cluster.url.startswith("duckdb:")
    url = _absolute_url(cluster.url, home)
    return cluster.model_copy(update={"url": url, "exactly_once": exactly_once})


def _absolute(path: str | Path, home: Home) -> Path:
    """Relative paths start at the home folder, wherever the node is started from."""
    return (home.path / Path(path).expanduser()).resolve()


def _absolute_url(url: str, home: Home) -> str:
    if file := _FILE_URL.fullmatch(url):
        return f"{file['scheme']}:///{_absolute(file['path'], home)}"
    return url


def _check_roots(config: Config, home: Home) -> None:
    urls = [config.metastore, *(cluster.url for cluster in config.clusters.values())]
    stores = [Path(file["path"]) for url in urls if (file := _FILE_URL.fullmatch(url))]
    keys = [Path(unquote(file)) for url in urls for file in _KERBEROS_FILE.findall(url)]
    keys = [key.resolve() for key in keys if key.is_absolute()]
    private = [home.path, config.spool_folder, *stores, *keys, *filter(None, [config.tls_key])]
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
