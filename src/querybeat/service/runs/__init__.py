"""Starting, stopping and reading single runs."""
