# The part of Prometheus's configuration that watches Querybeat.

rule_files:
  - querybeat-alerts.yml

scrape_configs:
  # One job for each namespace, with all of its nodes. Its name must start with "querybeat".
  - job_name: querybeat
    authorization:
      credentials_file: querybeat.token
    static_configs:
      - targets: ["127.0.0.1:8080"]
