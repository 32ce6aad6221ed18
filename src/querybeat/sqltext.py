"""Where engine plug-ins find the type of `Engine.quoting`."""

from querybeat.sql.quoting import Quoting

__all__ = ["Quoting"]
