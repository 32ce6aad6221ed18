"""The interactive SQL shell."""

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from querybeat.config.home import Home
from querybeat.doors.cli.conversation import Conversation
from querybeat.doors.cli.output import note
from querybeat.errors import QuerybeatError
from querybeat.sql import grammar
from querybeat.sql.quoting import Quoting

_FAREWELLS = {"exit", "quit", "\\q", "!q", "!quit"}


def interact(conversation: Conversation) -> None:
    conversation.run("")  # Better to hear now that the node is away, than after typing a query.
    note("End a statement with ; to run it. Ctrl-C cancels one, and Ctrl-D leaves.")
    session: PromptSession[str] = PromptSession(history=_history(conversation.session.rest.home))
    unfinished = Condition(lambda: not _is_complete(session.default_buffer.text))
    while True:
        try:
            script = session.prompt("querybeat> ", multiline=unfinished, prompt_continuation="... ")
            if _is_farewell(script):
                return
            conversation.run(script)
        except EOFError:
            return
        except KeyboardInterrupt:
            note("Cancelled.")
        except QuerybeatError as error:
            note(f"Error: {error}")


def _history(home: Home) -> History:
    path = home.path / "sql_history"
    try:
        home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError as error:
        note(f"This shell keeps no history, as {path} cannot be written: {error.strerror}.")
        return InMemoryHistory()
    return FileHistory(path)


def _is_farewell(script: str) -> bool:
    return script.strip("; \n").lower() in _FAREWELLS


def _is_complete(script: str) -> bool:
    """By either family's quoting, since only the node knows the cluster's."""
    return _is_farewell(script) or any(_ends_a_statement(script, each) for each in Quoting)


def _ends_a_statement(script: str, quoting: Quoting) -> bool:
    statements = grammar.split(script, quoting)
    return not statements or ";" in script[statements[-1].end :]
