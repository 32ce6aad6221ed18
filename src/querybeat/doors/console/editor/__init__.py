"""The schedule editor: a definition as fields, reading them back, and saving."""
