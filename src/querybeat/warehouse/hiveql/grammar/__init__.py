"""Where SQLGlot's grammar is not Hive's. `parsing` puts the parts together."""
