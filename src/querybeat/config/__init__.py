"""The home folder and its `querybeat.toml`."""

from querybeat.config.settings import ClusterConfig, Config, RangerConfig, StorageConfig

__all__ = ["ClusterConfig", "Config", "RangerConfig", "StorageConfig"]
