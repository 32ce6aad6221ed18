"""Runs SQL in one session, and prints what it answers."""

from dataclasses import dataclass

from querybeat.client.sql import Session
from querybeat.doors.cli.results import Format, print_batch, print_result


@dataclass
class Conversation:
    session: Session
    form: Format
    all_rows: bool = False

    def run(self, script: str) -> None:
        """Prints each statement's answer, also of those before a faulty one."""
        if not self.all_rows:
            for result in self.session.results(script):
                print_result(result, self.form, if_cut="Add --all to get every row.")
            return
        is_first = True
        for batch in self.session.batches(script):
            print_batch(batch, self.form, is_first=is_first, is_last=not batch.more)
            is_first = not batch.more
