rule_files: [../railscope.rules.yml, ../railscope.alerts.yml]
evaluation_interval: 1m
group_eval_order: [railscope.nodes, railscope.settings, railscope.counters, railscope.loss, railscope.probes,
  railscope.regression, railscope.findings, railscope.rails, railscope.drift, railscope.exporter]
tests:
  - name: a subnet with no manager is one alert, and no rail's
    interval: 1m
    input_series:
      - series: 'railscope_finding{job="rs", instance="a", kind="no_subnet_manager", severity="critical", fault_tier="subnet", rail="0"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="b", kind="no_subnet_manager", severity="critical", fault_tier="subnet", rail="1"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="node", instance="sm", kind="adaptive_routing_off", severity="warning", fault_tier="subnet"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="node", instance="sm", kind="adaptive_routing_partial", severity="info", fault_tier="subnet"}'
        values: 1x20
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x20
      - series: 'railscope_rail_up{job="rs", instance="a", rail="0"}'
        values: 0x20
      - series: 'railscope_rail_state_info{job="rs", instance="a", rail="0", state="INIT"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeSubnetFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{kind="no_subnet_manager", severity="critical"}', value: 1}
          - {labels: '{kind="adaptive_routing_off", severity="warning"}', value: 1}
      - eval_time: 5m
        expr: ALERTS{alertname!="RailscopeSubnetFinding"}
        exp_samples: []
      - eval_time: 14m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeSubnetFinding", alertstate="firing"})
        exp_samples: []

  - name: an audit that has stopped running
    interval: 1m
    input_series:
      - series: 'railscope_audit_timestamp_seconds{job="node", instance="sm", cluster="x"}'
        values: 0x80
    promql_expr_test:
      - eval_time: 50m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeAuditStale", alertstate="firing"})
        exp_samples: []
      - eval_time: 70m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeAuditStale", alertstate="firing"})
        exp_samples:
          - {labels: '{cluster="x", instance="sm", severity="warning"}', value: 1}

  - name: a fleet that follows the captures speaks for the audit, until they grow old
    interval: 1m
    input_series:
      - series: 'railscope_audit_timestamp_seconds{job="node", instance="sm"}'
        values: 0+60x30
      - series: 'railscope_finding{job="node", instance="sm", kind="uplinks_uneven", severity="warning", fault_tier="leaf", suspect="l1"}'
        values: 1x30
      - series: 'railscope_finding{job="node", instance="sm", kind="routing_fallback", severity="warning", fault_tier="subnet"}'
        values: 1x30
      - series: 'railscope_fleet_finding{instance="f", kind="routing_fallback", severity="warning", fault_tier="subnet"}'
        values: 1x30
      - series: 'railscope_fleet_finding{instance="f", kind="link_withdrawn", severity="warning", fault_tier="link", suspect="l1 to s1"}'
        values: 1x30
      - series: 'railscope_fleet_health{instance="f", health="degraded"}'
        values: 1x30
      - series: 'railscope_fleet_capture_timestamp_seconds{instance="f"}'
        values: 0x30
    promql_expr_test:
      - eval_time: 5m
        expr: count by (kind) (ALERTS)
        exp_samples:
          - {labels: '{kind="routing_fallback"}', value: 1}
          - {labels: '{kind="link_withdrawn"}', value: 1}
      - eval_time: 15m
        expr: count(ALERTS{kind="uplinks_uneven"})
        exp_samples:
          - {labels: '{}', value: 1}
