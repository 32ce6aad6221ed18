"""Makes loads as a user would, and runs them one slot at a time."""

from querybeat.service.diagnosis import why
from querybeat.service.runs import outputs


def clusters(**urls):
    return "\n".join(f'[clusters.{name}]\nurl = "{url}"' for name, url in urls.items())


def create(rig, query, options, name="pull", user="admin"):
    """Answers its notices."""
    statement = f"CREATE OR REPLACE SCHEDULED QUERY {name} EVERY HOUR WITH ({options}) AS {query}"
    return "\n".join(rig.sql(statement, user).notices)


def run(rig, name="pull"):
    rig.sql(f"ALTER SCHEDULED QUERY {name} EXECUTE")
    rig.settle()
    return rig.runs(name)[-1]


def succeed(rig, name="pull"):
    done = run(rig, name)
    assert (done.state, done.error) == ("succeeded", None), done.error
    return done


def fail(rig, name="pull"):
    """Answers the error."""
    done = run(rig, name)
    assert done.state == "failed", done.state
    assert not (done.report and done.report.loads)
    return done.error


def load(rig, query, options):
    create(rig, query, options)
    return succeed(rig)


def log_of(rig, done):
    return outputs.log(rig.caller(), done.id)


def findings(rig, name="pull"):
    return "\n".join(each.text for each in why.explain(rig.caller(), name).findings)
