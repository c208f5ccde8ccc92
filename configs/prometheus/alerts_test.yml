# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy daemon, with one short camera fault and one restart, raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="faceocc", instance="a"}', values: 1x40 }
      - { series: 'faceocc_camera_up{instance="a", camera="door"}', values: 1x37 0 0 1 }
      - { series: 'faceocc_journal_up{instance="a"}', values: 1x40 }
      - { series: 'faceocc_recognisers_ready{instance="a"}', values: 1x40 }
      - { series: 'faceocc_camera_overloaded{instance="a", camera="door"}', values: 0x35 1 0 0 0 0 }
      - { series: 'faceocc_event_latency_seconds_bucket{instance="a", le="0.3"}', values: 0+99x40 }
      - { series: 'faceocc_event_latency_seconds_count{instance="a"}', values: 0+100x40 }
      - { series: 'faceocc_restarts_total{instance="a", role="camera", name="door"}', values: 0x35 1x4 }
      - { series: 'faceocc_config_last_reload_successful{instance="a"}', values: 1x40 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 39m, exp_samples: [] }

  - name: each lasting fault raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="faceocc", instance="b"}', values: 0x40 }
      - { series: 'faceocc_camera_up{instance="a", camera="door"}', values: 0x40 }
      - { series: 'faceocc_camera_up{instance="a", camera="yard"}', values: 1x40 }
      - { series: 'faceocc_journal_up{instance="a"}', values: 0x40 }
      - { series: 'faceocc_recognisers_ready{instance="a"}', values: 0x40 }
      - { series: 'faceocc_camera_overloaded{instance="a", camera="yard"}', values: 1x40 }
      - { series: 'faceocc_event_latency_seconds_bucket{instance="a", le="0.3"}', values: 0+80x40 }
      - { series: 'faceocc_event_latency_seconds_count{instance="a"}', values: 0+100x40 }
      - { series: 'faceocc_restarts_total{instance="a", role="camera", name="door"}', values: 0+1x40 }
      - { series: 'faceocc_config_last_reload_successful{instance="a"}', values: 0x40 }
    promql_expr_test:
      - expr: count by (alertname, camera) (ALERTS{alertstate="firing"})
        eval_time: 39m
        exp_samples:
          - { labels: '{alertname="FaceoccDown"}', value: 1 }
          - { labels: '{alertname="FaceoccCameraDown", camera="door"}', value: 1 }
          - { labels: '{alertname="FaceoccCannotJournal"}', value: 1 }
          - { labels: '{alertname="FaceoccNoRecogniser"}', value: 1 }
          - { labels: '{alertname="FaceoccOverloaded", camera="yard"}', value: 1 }
          - { labels: '{alertname="FaceoccSlowEvents"}', value: 1 }
          - { labels: '{alertname="FaceoccWorkerRestarting"}', value: 1 }
          - { labels: '{alertname="FaceoccConfigurationRefused"}', value: 1 }
