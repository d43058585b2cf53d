global:
  # Short enough for a stall to raise its alert within two minutes.
  scrape_interval: 15s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  # Every web process reports the whole cluster, so one target is enough.
  - job_name: feedwright
    authorization:
      credentials_file: /run/secrets/metrics_token
    static_configs:
      - targets: ["web:8400"]
