"""Every system table, by its database and name."""

from querybeat.catalog.hive_views import HIVE_VIEWS
from querybeat.catalog.own_views import OWN_VIEWS

DATABASES = ("information_schema", "sys")
VIEWS = dict(sorted((HIVE_VIEWS | OWN_VIEWS).items()))
