"""Users, rights, channels, clusters and backups."""
