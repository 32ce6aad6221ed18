"""What the metastore is told of runs that wait for a lock of the embedded warehouse."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from querybeat.engines.execution import Awaited
from querybeat.metastore import Transaction, leases
from querybeat.model.lock_wait import LockWait
from querybeat.model.run import Run
from querybeat.scheduler.runs.claim import Claim


class WaitRecords:
    """Keeps each run's stored `lock_wait` true, and writes only what has changed."""

    def __init__(self) -> None:
        self._stored: dict[tuple[int, int], LockWait] = {}  # By run and claim.
        self._unconfirmed: set[tuple[int, int]] = set()

    def write(self, tx: Transaction, claims: Iterable[Claim]) -> None:
        waits = {claim.key: wait for claim in claims if (wait := claim.lock_wait)}
        known = waits.keys() | self._stored.keys()
        self._unconfirmed |= {key for key in known if waits.get(key) != self._stored.get(key)}
        self._stored = waits
        if self._unconfirmed:
            leases.note_waits(tx, {key: waits.get(key) for key in self._unconfirmed})

    def confirm(self) -> None:
        """The transaction has committed."""
        self._unconfirmed.clear()


def vouch_while_waiting(claim: Claim, run: Run, save_step: Callable[[Transaction], None]) -> None:
    """Without a marker, only the stored `unsent` tells a rescuer that a waiter has done nothing."""
    execution = claim.execution
    execution.waiting = partial(_vouching, claim, run, save_step, execution.waiting)


@contextmanager
def _vouching(
    claim: Claim,
    run: Run,
    save_step: Callable[[Transaction], None],
    standing_aside: Callable[[Awaited], AbstractContextManager[None]],
    awaited: Awaited,
) -> Iterator[None]:
    def note(*, unsent: bool) -> None:
        run.unsent = unsent
        try:
            claim.write(save_step)
        except BaseException:
            run.unsent = True
            raise

    vouches = not (run.covered or claim.execution.sent)
    if vouches:
        note(unsent=True)
    with standing_aside(awaited):
        yield
    if vouches:
        note(unsent=False)
