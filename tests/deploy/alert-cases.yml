# For `promtool test rules`. Two nodes report, and one alert must come of it.

rule_files: [../../deploy/querybeat-alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="querybeat", instance="a"}', values: 1+0x9 0+0x80}
      - {series: 'up{job="querybeat", instance="b"}', values: 1+0x9 0 1+0x80}
      - {series: 'up{job="other", instance="c"}', values: 0+0x90}
      - {series: 'querybeat_nodes{job="querybeat", instance="a"}', values: 1+0x19 0+0x70}
      - {series: 'querybeat_queue_age_seconds{job="querybeat", cluster="busy"}', values: 0+60x90}
      - {series: 'querybeat_queue_age_seconds{job="querybeat", cluster="held"}', values: 0+60x90}
      - {series: 'querybeat_cluster_paused{job="querybeat", cluster="busy"}', values: 0+0x90}
      - {series: 'querybeat_cluster_paused{job="querybeat", cluster="held"}', values: 1+0x90}
      - {series: 'querybeat_cluster_state{job="querybeat", cluster="busy", state="up"}', values: 1+0x90}
      - {series: 'querybeat_cluster_state{job="querybeat", cluster="gone", state="down"}', values: 0+0x19 1+0x70}
      - {series: 'querybeat_outbox_age_seconds{job="querybeat"}', values: 0+60x90}
      - {series: 'querybeat_behind_seconds{job="querybeat"}', values: 0+60x90}
      - {series: 'querybeat_schedules{job="querybeat", state="enabled"}', values: 3+0x90}
      - {series: 'querybeat_schedules{job="querybeat", state="auto_disabled"}', values: 0+0x19 1+0x70}
      - {series: 'querybeat_schedules_unreported{job="querybeat"}', values: 4+0x90}
      - {series: 'querybeat_schedule_failing{job="querybeat", instance="a", schedule="bad"}', values: 0+0x9 1+0x80}
      - {series: 'querybeat_schedule_failing{job="querybeat", instance="b", schedule="bad"}', values: 0+0x9 1+0x80}
      - {series: 'querybeat_schedule_failing{job="querybeat", instance="a", schedule="holed"}', values: 0 1 0+0x90}
      - {series: 'querybeat_schedule_slots_to_mend{job="querybeat", schedule="bad"}', values: 0+0x9 1+1x80}
      - {series: 'querybeat_schedule_slots_to_mend{job="querybeat", schedule="holed"}', values: 0 1+0x90}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 11m
        exp_samples: []
      - expr: count without (job, severity, alertstate) (ALERTS{alertstate="firing"})
        eval_time: 85m
        exp_samples:
          - {value: 1, labels: '{alertname="QuerybeatNodeDown", instance="a"}'}
          - {value: 1, labels: '{alertname="QuerybeatNothingExecutes"}'}
          - {value: 1, labels: '{alertname="QuerybeatQueueStuck", cluster="busy"}'}
          - {value: 1, labels: '{alertname="QuerybeatClusterDown", cluster="gone"}'}
          - {value: 1, labels: '{alertname="QuerybeatAlertsUndelivered"}'}
          - {value: 1, labels: '{alertname="QuerybeatScheduleFailing", schedule="bad"}'}
          - {value: 1, labels: '{alertname="QuerybeatSlotsToMend", schedule="holed"}'}
          - {value: 1, labels: '{alertname="QuerybeatScheduleAutoDisabled"}'}
          - {value: 1, labels: '{alertname="QuerybeatBehind"}'}
          - {value: 1, labels: '{alertname="QuerybeatSchedulesUnreported"}'}
