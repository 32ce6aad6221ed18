"""`querybeat ranger`."""

import typer

app = typer.Typer(name="ranger", help="Set up Apache Ranger.")


@app.command()
def service_definition() -> None:
    """Print the JSON that teaches Ranger Admin what a schedule is."""
    from querybeat.access import ranger

    print(ranger.service_definition(), end="")
