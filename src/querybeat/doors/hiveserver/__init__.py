"""The door for Hive's own clients: HiveServer2's Thrift service, over SASL or HTTP.

A call goes from `port`, through `over_sasl` or `over_http`, to `messages`, and on to `service`.
"""

from querybeat.doors.hiveserver.port import HivePort

__all__ = ["HivePort"]
