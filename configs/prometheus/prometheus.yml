global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: faceocc
    static_configs:
      # The compose file's name for the daemon. Without compose, the daemon's `metrics` or `http` address.
      - targets: ["faceocc:9750"]
