"""Finds the adapter for a cluster by its URL's scheme."""

from importlib.metadata import entry_points

from querybeat.config import ClusterConfig
from querybeat.engines.protocol import Engine, EngineFactory, EngineSetup, ExactlyOnce
from querybeat.errors import Invalid

_GROUP = "querybeat.engines"
_EXTRAS = {"hive": "hive", "trino": "trino", "presto": "trino"}


def open_engine(setup: EngineSetup) -> Engine:
    """Raises Invalid, naming the cluster, when its settings cannot take effect."""
    try:
        engine = _factory(setup.cluster)(setup)
    except Invalid as error:
        raise Invalid(f"Cluster '{setup.name}': {error}", field=error.field) from None
    if setup.cluster.exactly_once and not isinstance(engine, ExactlyOnce):
        engine.close()
        raise Invalid(
            f"Cluster '{setup.name}': this engine cannot commit a marker together with the work, "
            "so remove `exactly_once = true`. The embedded engine and PostgreSQL can."
        )
    return engine


def _factory(cluster: ClusterConfig) -> EngineFactory:
    scheme = cluster.scheme
    if not scheme:
        raise Invalid(
            "its url must start with a scheme, such as hive:// or postgresql://. "
            "Of JDBC's, only jdbc:hive2:// is understood."
        )
    for entry in entry_points(group=_GROUP, name=scheme):
        try:
            factory: EngineFactory = entry.load()
        except ImportError as error:
            package = f"'querybeat[{_EXTRAS[scheme]}]'" if scheme in _EXTRAS else error.name
            raise Invalid(
                f"the driver for {scheme}:// is missing ({error}). Run: pip install {package}"
            ) from None
        return factory

    from querybeat.engines import database

    return database.open_engine
