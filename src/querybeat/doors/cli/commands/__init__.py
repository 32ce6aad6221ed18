"""Each module here exports a Typer `app`: a group if it has a name, else loose commands."""
