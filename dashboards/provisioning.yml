# Put this file into Grafana's provisioning/dashboards folder, and the JSON files beside
# it into the path below.
apiVersion: 1
providers:
  - name: railscope
    folder: Railscope
    type: file
    options:
      path: /usr/share/railscope/dashboards
