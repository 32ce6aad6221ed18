import pytest
from prometheus_client.parser import text_string_to_metric_families

from querybeat.model.rights import Right, Rule
from querybeat.service.admin import roles
from tests.support.counting import metastore_statements
from tests.support.network import free_port
from tests.support.operations import post
from tests.support.rig import at


def scrape(rig, token=None):
    bearer = {"Authorization": f"Bearer {token or rig.token}"}
    answer = rig.client(None, base="/").get("metrics", headers=bearer)
    return {
        (
            sample.name.removeprefix("querybeat_"),
            *(text for _, text in sorted(sample.labels.items())),
        ): sample.value
        for family in text_string_to_metric_families(answer.text)
        for sample in family.samples
    }


@pytest.mark.slow
def test_the_figures_follow_what_happens(any_rig):
    rig = any_rig
    nowhere = f"json://127.0.0.1:{free_port()}/"
    post(rig, "notification_channels", name="ops", url=nowhere)
    rig.sql("""CREATE SCHEDULED QUERY good EVERY HOUR AS SELECT 1;
        CREATE SCHEDULED QUERY bad EVERY HOUR WITH (notify = ('ops'))
        AS SELECT assert_true(false)""")
    rig.advance(hours=1, seconds=3)
    post(rig, "clusters/default/pause")
    post(rig, "schedules/good/execute")
    rig.advance(seconds=10)
    expected = {
        ("lateness_seconds_count",): 2,
        ("lateness_seconds_sum",): 6,
        ("attempts_total", "succeeded"): 1,
        ("runs_troubled", "failed"): 1,
        ("runs", "default", "queued"): 1,
        ("queue_age_seconds", "default"): 10,
        ("schedules", "enabled"): 2,
        ("cluster_state", "default", "up"): 1,
        ("cluster_paused", "default"): 1,
        ("outbox_alerts",): 1,
        ("channels_failing",): 1,
    }
    found = scrape(rig)
    assert {key: found[key] for key in expected} == expected


def of_each(found, metric):
    return {key[2]: value for key, value in found.items() if key[0] == f"schedule_{metric}"}


@pytest.mark.slow
def test_each_schedule_has_its_last_success_and_its_health(make_rig, metastore):
    rig = make_rig(metastore=metastore, retention_days=1)
    rig.sql("""CREATE SCHEDULED QUERY good EVERY HOUR AS SELECT 1;
        CREATE SCHEDULED QUERY `say "hi" \\` EVERY HOUR DISABLED AS SELECT 1;
        CREATE SCHEDULED QUERY worse EVERY HOUR
        AS SELECT assert_true('$nominal_time$' < '2027-01-04 02')""")
    rig.advance("2027-01-04 01:00:07")
    rig.advance("2027-01-04 02:00:00")
    rig.advance("2027-01-04 03:00:09")
    odd = 'say "hi" \\'
    found = scrape(rig)
    assert of_each(found, "last_success_timestamp_seconds") == {
        "good": at("2027-01-04 03:00:09").timestamp(),
        "worse": at("2027-01-04 01:00:07").timestamp(),
        odd: 0,
    }
    assert of_each(found, "failing") == {"good": 0, "worse": 1, odd: 0}
    assert of_each(found, "slots_to_mend") == {"good": 0, "worse": 2, odd: 0}
    assert of_each(found, "enabled") == {"good": 1, "worse": 1, odd: 0}

    rig.advance("2027-01-06 00:00:00")
    rig.node.scheduler.housekeeper.step()
    rig.jump(minutes=5)
    post(rig, "schedules/good/execute")
    rig.settle()
    times = of_each(scrape(rig), "last_success_timestamp_seconds")
    assert times["good"] == at("2027-01-06 00:05:00").timestamp()
    assert times["worse"] == at("2027-01-04 01:00:00").timestamp()  # Its run is pruned.


@pytest.mark.parametrize("most", [0, 1])
def test_no_schedules_are_looked_for_beyond_the_limit(make_rig, most):
    rig = make_rig(max_schedules_in_metrics=most)
    rig.sql("CREATE SCHEDULED QUERY bad EVERY HOUR AS SELECT assert_true(false)")
    rig.advance(hours=1)
    with metastore_statements() as sent:
        assert len(of_each(scrape(rig), "failing")) == most
    assert sum("ORDER BY schedules.id\n LIMIT" in each for each in sent) == most


def test_the_series_are_bounded_and_name_only_what_the_token_may_read(make_rig):
    rig = make_rig(max_schedules_in_metrics=2)
    for name, holds in (("a", "true"), ("b", "true"), ("c", "false")):
        rig.sql(f"CREATE SCHEDULED QUERY {name} EVERY HOUR AS SELECT assert_true({holds})")
    rig.advance(hours=1)
    found = scrape(rig)
    assert of_each(found, "failing") == {"c": 1, "a": 0}
    assert found["schedules_unreported",] == 1

    roles.create(rig.caller(), "watch", [Rule(rights=frozenset({Right.READ_METRICS}))])
    post(rig, "groups", name="watchers", roles="watch")
    found = scrape(rig, rig.add_user("prometheus", "watchers"))
    assert of_each(found, "failing") == {}
    assert found["schedules_unreported",] == 3
