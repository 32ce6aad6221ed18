"""SELECT over information_schema and sys, with filters pushed down to the metastore."""

from querybeat.catalog.catalog import Catalog
from querybeat.catalog.reading import CatalogQuery, catalog_query, may_name_system_table
from querybeat.catalog.view import View
from querybeat.catalog.views import DATABASES, VIEWS

__all__ = [
    "DATABASES",
    "VIEWS",
    "Catalog",
    "CatalogQuery",
    "View",
    "catalog_query",
    "may_name_system_table",
]
