"""The files of external tables, read and written as Hive does."""
