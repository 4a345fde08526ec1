rule_files: [../railscope.rules.yml, ../railscope.alerts.yml]
evaluation_interval: 1m
group_eval_order: [railscope.nodes, railscope.settings, railscope.counters, railscope.loss, railscope.probes,
  railscope.regression, railscope.findings, railscope.rails, railscope.drift, railscope.exporter]
tests:
  - name: one fault is one alert, until the fleet is down
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x40
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x40
      - series: 'railscope_finding{job="rs", instance="a", kind="path_lossy", severity="warning", fault_tier="unknown", rail="1"}'
        values: 1x40
      - series: 'railscope_finding{job="rs", instance="b", kind="spine_drops_flows", severity="critical", fault_tier="spine", suspect="10.200.0.5"}'
        values: 1x40
      - series: 'railscope_fleet_nodes_read{job="f", instance="f"}'
        values: 2x10 stale
      - series: 'railscope_fleet_health{job="f", instance="f", health="failed"}'
        values: 1x10 stale
      - series: 'railscope_fleet_finding{job="f", instance="f", kind="link_dead", fault_tier="link", suspect="leaf02 to spine03", rail="1", severity="critical"}'
        values: 1x10 stale
      - series: 'railscope_fleet_finding{job="f", instance="second", kind="link_dead", fault_tier="link", suspect="leaf02 to spine03", rail="1", severity="critical"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFleetFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{kind="link_dead", fault_tier="link", suspect="leaf02 to spine03", rail="1", severity="critical"}', value: 1}
      - eval_time: 5m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="RailscopeFleetFinding"}', value: 1}
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFleetGone", alertstate="firing"})
        exp_samples: []
      - eval_time: 15m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFleetFinding", alertstate="firing"})
        exp_samples: []
      - eval_time: 15m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="RailscopeFabricFinding"}', value: 1}
          - {labels: '{alertname="RailscopeSpineFinding"}', value: 1}
      - eval_time: 25m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFleetGone", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}

  - name: a fleet that reads too few nodes silences none
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x40
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x40
      - series: 'railscope_finding{job="rs", instance="a", kind="path_lossy", severity="warning", fault_tier="unknown", rail="1"}'
        values: 1x40
      - series: 'railscope_finding{job="rs", instance="b", kind="spine_drops_flows", severity="critical", fault_tier="spine", suspect="10.200.0.5"}'
        values: 1x40
      - series: 'railscope_fleet_nodes_read{job="f", instance="f"}'
        values: 1x40
      - series: 'railscope_fleet_health{job="f", instance="f", health="ok"}'
        values: 1x40
    promql_expr_test:
      - eval_time: 5m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="RailscopeFabricFinding"}', value: 1}
          - {labels: '{alertname="RailscopeSpineFinding"}', value: 1}

  - name: a fleet with no result silences none
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x40
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x40
      - series: 'railscope_finding{job="rs", instance="a", kind="path_lossy", severity="warning", fault_tier="unknown", rail="1"}'
        values: 1x40
      - series: 'railscope_finding{job="rs", instance="b", kind="spine_drops_flows", severity="critical", fault_tier="spine", suspect="10.200.0.5"}'
        values: 1x40
      - series: 'railscope_fleet_nodes_read{job="f", instance="f"}'
        values: 2x40
      - series: 'railscope_fleet_health{job="f", instance="f", health="unknown"}'
        values: 1x40
    promql_expr_test:
      - eval_time: 5m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="RailscopeFabricFinding"}', value: 1}
          - {labels: '{alertname="RailscopeSpineFinding"}', value: 1}

  - name: a leaf that has lost its links is one alert
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x40
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x40
      - series: 'railscope_fleet_nodes_read{job="f", instance="f"}'
        values: 2x40
      - series: 'railscope_fleet_health{job="f", instance="f", health="failed"}'
        values: 1x40
      - series: 'railscope_fleet_finding{job="f", instance="f", kind="leaf_dead", fault_tier="leaf", suspect="leaf02", rail="1", severity="critical"}'
        values: 1x40
      - series: 'railscope_rail_up{job="rs", instance="a", rail="1"}'
        values: 0x40
      - series: 'railscope_rail_up{job="rs", instance="b", rail="1"}'
        values: 0x40
    promql_expr_test:
      - eval_time: 5m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="RailscopeFleetFinding"}', value: 1}

  - name: a warning, beside an audit's finding that the fleet does not have
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x40
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x40
      - series: 'railscope_fleet_nodes_read{job="f", instance="f"}'
        values: 2x40
      - series: 'railscope_fleet_health{job="f", instance="f", health="degraded"}'
        values: 1x40
      - series: 'railscope_fleet_finding{job="f", instance="f", kind="port_lossy", fault_tier="nic", suspect="a", rail="1", severity="warning"}'
        values: 1x40
      - series: 'railscope_audit_timestamp_seconds{job="node", instance="sm"}'
        values: 0+60x40
      - series: 'railscope_finding{job="node", instance="sm", kind="uplinks_missing", severity="warning", fault_tier="leaf", suspect="leaf7"}'
        values: 1x40
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFleetFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="a", kind="port_lossy", fault_tier="nic", suspect="a", rail="1", severity="warning"}', value: 1}
      - eval_time: 5m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="RailscopeFleetFinding"}', value: 1}
          - {labels: '{alertname="RailscopeLeafFinding"}', value: 1}
