# Prometheus alert rules. Every node reports its whole namespace, so each rule takes the `max`.

groups:
  - name: querybeat-nodes
    rules:
      - alert: QuerybeatNodeDown
        expr: up{job=~"querybeat.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gives no metrics. It or its metastore is down, or the token has ended."

      - alert: QuerybeatNothingExecutes
        expr: max by (job) (querybeat_nodes) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "No node takes runs. A drained one does again after: querybeat drain --undo"

      - alert: QuerybeatQueueStuck
        expr: |
          max by (job, cluster) (querybeat_queue_age_seconds) > 900
          unless max by (job, cluster) (querybeat_cluster_paused) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A run has waited {{ $value | humanizeDuration }} for a worker on {{ $labels.cluster }}."

      - alert: QuerybeatClusterDown
        expr: max by (job, cluster) (querybeat_cluster_state{state="down"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The cluster {{ $labels.cluster }} is down, and its runs wait."

      - alert: QuerybeatAlertsUndelivered
        expr: max by (job) (querybeat_outbox_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Querybeat's own alerts are not going out. See: querybeat channel list"

  - name: querybeat-schedules
    rules:
      - alert: QuerybeatScheduleFailing
        expr: max by (job, schedule, owner) (querybeat_schedule_failing) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The schedule {{ $labels.schedule }} is failing. `querybeat why` says why."

      - alert: QuerybeatSlotsToMend
        expr: |
          max by (job, schedule, owner) (querybeat_schedule_slots_to_mend) > 0
          unless max by (job, schedule, owner) (querybeat_schedule_failing) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Slots of {{ $labels.schedule }} that are left to mend: {{ $value }}."

      - alert: QuerybeatScheduleAutoDisabled
        expr: max by (job) (querybeat_schedules{state="auto_disabled"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Failures have disabled a schedule. See: querybeat list --state auto_disabled"

      - alert: QuerybeatBehind
        expr: max by (job) (querybeat_behind_seconds) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A slot has had no run for {{ $value | humanizeDuration }}."

      - alert: QuerybeatSchedulesUnreported
        expr: max by (job) (querybeat_schedules_unreported) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Schedules without series: {{ $value }}. Let the token read them, or raise max_schedules_in_metrics."
