"""Which committed work a rerun would repeat, and where one that resumes starts. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from querybeat.errors import Invalid
from querybeat.model import load_rules
from querybeat.model.definition import Job
from querybeat.model.ledger import SlotState
from querybeat.model.repeating import Effect, Repeat, may_repeat
from querybeat.model.run import Run, RunState

APPENDS = "A command that appends adds its rows again."
RESUME_HINT = "With --resume (resume over REST), it starts at the step that failed."


@dataclass(frozen=True, slots=True)
class Past:
    """What earlier runs did of the work that a rerun or a backfill takes up.

    The ledger holds only a slot's last outcome, so a failed rerun hides a success from it.
    """

    runs: Sequence[Run]  # Newest first: those of its slot, or a run by hand with its reruns.
    furthest: Run | None  # The one that committed the most since the last success, or the newest.
    state: SlotState = SlotState.MISSING  # By the ledger, which outlives the runs.

    @property
    def success(self) -> Run | None:
        """A rerun that found nothing to do counts too: the run that did the work may be pruned."""
        succeeded = [run for run in self.runs if run.state is RunState.SUCCEEDED]
        worked = [run for run in succeeded if not run.unchanged]
        idle_reruns = [run for run in succeeded if run.rerun_of]
        return next(iter(worked or idle_reruns), None)

    @property
    def has_succeeded(self) -> bool:
        if any(run.state is RunState.SUCCEEDED for run in self.runs):
            return self.success is not None
        return self.state is SlotState.SUCCEEDED

    @property
    def was_marked_done(self) -> bool:
        is_marked = self.state is SlotState.MARKED_DONE or any(run.marked_done for run in self.runs)
        return is_marked and not self.has_succeeded

    @property
    def lost(self) -> Run | None:
        """One whose outcome nobody has learnt since."""
        unknown = (run for run in self.runs if run.state is RunState.LOST and not run.marked_done)
        return next(unknown, None)

    @property
    def may_have_taken_effect(self) -> bool:
        return self.state is SlotState.LOST or self.lost is not None


def cautions(past: Past, job: Job, start: int) -> list[str]:
    """What a rerun from step `start` does again, or may. Empty if that is harmless."""
    earlier = past.success or past.furthest
    found = []
    if earlier and (work := repeated(earlier, job, start)):
        found.append(f"It repeats {work}, which run {earlier.id} committed. {APPENDS}")
    elif (past.has_succeeded or past.was_marked_done) and warrants_notice(job):
        found.append(
            f"Its slot counts as done, or once did, so it may repeat all of its work. {APPENDS}"
        )
    if busy := next((run for run in past.runs if not run.finished), None):
        found.append(f"Run {busy.id} is doing the same work now.")
    if past.lost and minds_lost_runs(job):
        found.append(
            f"The outcome of run {past.lost.id} is unknown, so it may have taken effect. "
            "If it did, this repeats its work."
        )
    return found


def notices(past: Past, job: Job, start: int, *, was_asked: bool) -> list[str]:
    """For the reply to a rerun. A caller who was asked first has seen the cautions."""
    found = [] if was_asked else cautions(past, job, start)
    if found and could_resume(past, start):
        found[0] += f" {RESUME_HINT}"
    if start and past.furthest:
        found.append(f"It starts at step {start + 1}, where run {past.furthest.id} ended.")
    return found


def first_step(earlier: Run | None, job: Job, *, resume: bool) -> int:
    """`earlier` is the unsuccessful run that got furthest, and `job` is today's."""
    if not resume or earlier is None or earlier.state is RunState.SUCCEEDED:
        return 0
    done = earlier.step
    if done >= len(job.steps) or job.steps[:done] != earlier.job.steps[:done]:
        raise Invalid(
            f"Run {earlier.id} cannot be resumed: it had finished {_steps(done)}, and the command "
            "no longer goes on from there. Run it whole, without resume.",
            field="resume",
        )
    return done


def repeated(earlier: Run | None, job: Job, start: int) -> str | None:
    """The committed work that a rerun from step `start` does again, unless that is harmless."""
    if earlier is None or not warrants_notice(job):
        return None
    if earlier.unchanged and earlier.rerun_of is None:
        return None
    if earlier.state is RunState.SUCCEEDED:
        return "all of its work"
    work = []
    if earlier.step > start:
        work.append(_steps(earlier.step))
    if earlier.partly_committed and earlier.work_is_done:
        work.append("its last step" if earlier.step else "all of its work")
    elif earlier.partly_committed:
        of_step = f" of step {earlier.step + 1}" if len(earlier.job.steps) > 1 else ""
        work.append(f"the first statements{of_step}")
    return " and ".join(work) or None


def warrants_notice(job: Job) -> bool:
    idempotent = job.idempotent or all(map(load_rules.is_repeatable, job.steps))
    return may_repeat(Effect.COMMITTED, idempotent=idempotent) is Repeat.WITH_NOTICE


def minds_lost_runs(job: Job) -> bool:
    return may_repeat(Effect.UNKNOWN, idempotent=job.idempotent) is Repeat.BY_NAME


def could_resume(past: Past, start: int) -> bool:
    earlier = past.furthest
    return earlier is not None and earlier.state is not RunState.SUCCEEDED and earlier.step > start


def _steps(count: int) -> str:
    return "step 1" if count == 1 else f"steps 1 to {count}"
