"""The commands as `querybeat --help` lists them: by task, with the first steps first."""

from typing import Any

from typer.core import TyperGroup

TASKS = {
    "First steps": ("demo", "serve", "sql", "login", "logout"),
    "See what runs, and why not": ("list", "show", "runs", "run", "skipped", "why", "statements"),
    "Act on schedules": ("execute", "pause", "resume", "rename", "drop"),
    "Mend past slots": ("backfill", "rerun", "mark-done", "backfills"),
    "Keep schedules in files": ("try", "plan", "apply", "export", "import"),
    "Run the service": ("config", "cluster", "channel", "drain", "backup", "restore", "metastore"),
    "Users and rights": ("user", "group", "role", "policy", "folder", "token", "audit", "ranger"),
}


class CommandsByTask(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        listed: dict[str, Any] = {}
        for task, names in TASKS.items():
            for name in names:
                listed[name] = self.commands[name]
                listed[name].rich_help_panel = task
        self.commands = {**listed, **self.commands}
