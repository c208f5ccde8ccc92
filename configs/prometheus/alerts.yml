groups:
  - name: faceocc
    rules:
      - alert: FaceoccDown
        expr: up{job="faceocc"} == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "The daemon at {{ $labels.instance }} does not answer." }

      - alert: FaceoccCameraDown
        expr: faceocc_camera_up == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "Camera {{ $labels.camera }} gives no usable picture. The console says why." }

      - alert: FaceoccCannotJournal
        expr: faceocc_journal_up == 0
        labels: { severity: critical }
        annotations: { summary: "Events are not being stored: the disk is full, or the database is locked." }

      - alert: FaceoccNoRecogniser
        expr: faceocc_recognisers_ready == 0 and on (instance) faceocc_camera_up == 1
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "No recogniser is ready, so nobody is named." }

      - alert: FaceoccOverloaded
        expr: avg_over_time(faceocc_camera_overloaded[10m]) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Camera {{ $labels.camera }} drops frames for want of CPU." }

      - alert: FaceoccSlowEvents
        expr: |
          rate(faceocc_event_latency_seconds_bucket{le="0.3"}[15m])
            / ignoring (le) rate(faceocc_event_latency_seconds_count[15m]) < 0.95
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "Over 5% of events come more than 300 ms after their frame." }

      - alert: FaceoccWorkerRestarting
        expr: increase(faceocc_restarts_total[15m]) > 3
        labels: { severity: warning }
        annotations: { summary: "The {{ $labels.role }} process {{ $labels.name }} keeps crashing or hanging." }

      - alert: FaceoccConfigurationRefused
        expr: faceocc_config_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "The configuration file is bad. The daemon runs on the old one, and would not restart." }
