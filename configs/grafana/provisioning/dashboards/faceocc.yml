apiVersion: 1
providers:
  - name: faceocc
    type: file
    options: { path: /etc/grafana/dashboards }
