# Routes for Railscope's alerts. Give the two receivers your own integrations, or merge the
# route and the inhibit rules into the configuration that you have.
templates: [railscope.tmpl]

route:
  receiver: ticket
  # A mistake that is made on many nodes is one notification.
  group_by: [cluster, alertname, kind]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: [severity="critical"]
      receiver: page
      # A group is sent only this often, and an alert that fires and resolves in between never is.
      group_interval: 30s
      repeat_interval: 4h

inhibit_rules:
  # A port that is dead or down has warnings too, which need no notification of their own.
  - source_matchers: [alertname=~"Railscope.*", severity="critical", nodename!="", rail!=""]
    target_matchers: [alertname=~"Railscope.*", severity="warning"]
    equal: [cluster, nodename, rail]
  # While RDMA does not cross rails, lost probes and missing verdicts are no news.
  - source_matchers: [alertname="RailscopeFabricRegression", severity="critical"]
    target_matchers: [alertname=~"Railscope(ProbeLoss|Inconclusive|FabricFinding|RetryCountersRising)"]
    equal: [cluster]

receivers:
  - name: page
  - name: ticket
