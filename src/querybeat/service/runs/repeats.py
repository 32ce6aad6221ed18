"""Which committed work a rerun would repeat, and where one that resumes starts. Pure."""

from querybeat.errors import Invalid
from querybeat.model import load_rules
from querybeat.model.definition import Job
from querybeat.model.repeating import Effect, Repeat, may_repeat
from querybeat.model.run import Run, RunState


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


def advice(earlier: Run, start: int) -> str:
    text = "A command that appends adds its rows again."
    if earlier.state is not RunState.SUCCEEDED and earlier.step > start:
        text += " With --resume (resume over REST), it starts at the step that failed."
    return text


def _steps(count: int) -> str:
    return "step 1" if count == 1 else f"steps 1 to {count}"
