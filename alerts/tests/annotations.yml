rule_files: [../railscope.rules.yml, ../railscope.alerts.yml]
evaluation_interval: 1m
group_eval_order: [railscope.nodes, railscope.settings, railscope.counters, railscope.loss, railscope.probes,
  railscope.regression, railscope.findings, railscope.rails, railscope.drift, railscope.exporter]
tests:
  - name: without a fleet, an alert says what to do
    interval: 1m
    input_series:
      - {series: 'railscope_node_info{cluster="x", job="rs", instance="10.0.0.1:9000", nodename="a"}', values: 1x10}
      - {series: 'railscope_node_info{cluster="x", job="rs", instance="b", nodename="b"}', values: 1x10}
      - {series: 'railscope_finding{cluster="x", job="rs", instance="b", kind="port_dead", severity="critical", fault_tier="nic", suspect="a", rail="2"}', values: 1x10}
      - {series: 'railscope_finding{cluster="x", job="rs", instance="b", kind="leaf_dead", severity="critical", fault_tier="leaf", suspect="10.3.0.1", rail="3"}', values: 1x10}
      - {series: 'railscope_finding_kind_info{cluster="x", job="rs", instance="b", kind="port_dead", next_step="Swap the cable."}', values: 1x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: RailscopeNodeFinding
        exp_alerts:
          - exp_labels: {cluster: x, nodename: a, suspect: a, rail: "2", severity: critical}
            exp_annotations:
              summary: A node, or one of its NICs, is at fault.
              description: a has a fault on rail 2. Its page gives the evidence.
              kind: port_dead
              part: a rail 2
              affected: a
              next_step: "Swap the cable. "
              page_url: http://10.0.0.1:9000/
              runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopenodefinding
      - eval_time: 5m
        alertname: RailscopeLeafFinding
        exp_alerts:
          - exp_labels: {cluster: x, kind: leaf_dead, rail: "3", severity: critical}
            exp_annotations:
              summary: A leaf switch is at fault.
              description: 1 nodes report leaf_dead on rail 3.
              kind: leaf_dead
              part: 10.3.0.1
              affected: The nodes under that leaf. Reported by b.
              next_step: Run railscope explain leaf_dead.
              page_url: http://b:14791/
              runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeleaffinding

  - name: what a node under maintenance sets off has its name
    interval: 1m
    input_series:
      - {series: 'railscope_node_info{job="rs", instance="a", nodename="a"}', values: 1x30}
      - {series: 'railscope_node_info{job="rs", instance="b", nodename="b"}', values: 1x30}
      - {series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="inconclusive"}', values: 1x30}
      - {series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="full_mesh"}', values: 1x30}
      - {series: 'railscope_round_age_seconds{job="rs", instance="a"}', values: 600x30}
      - {series: 'railscope_probe_interval_seconds{job="rs", instance="a"}', values: 5x30}
      - {series: 'railscope_finding{job="rs", instance="a", kind="qos_differs", severity="warning", fault_tier="host", suspect="a"}', values: 1x30}
      - {series: 'railscope_node_info{job="rs", instance="10.0.0.3:14791", nodename="c"}', values: 1x2 stale}
      - {series: 'up{job="rs", instance="10.0.0.3:14791"}', values: 1x2 0x30}
      - {series: 'up{job="rs", instance="d:14791"}', values: 0x30}
    promql_expr_test:
      - eval_time: 25m
        expr: group by (alertname, nodename) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="RailscopeInconclusive", nodename="a"}', value: 1}
          - {labels: '{alertname="RailscopeProbesStale", nodename="a"}', value: 1}
          - {labels: '{alertname="RailscopeSettingsFinding", nodename="a"}', value: 1}
          - {labels: '{alertname="RailscopeExporterGone", nodename="c"}', value: 1}
          - {labels: '{alertname="RailscopeExporterGone", nodename="d"}', value: 1}

  - name: a link's alert has the addresses of both of its ends
    interval: 1m
    input_series:
      - {series: 'railscope_fleet_read_timestamp_seconds{cluster="x", instance="f:14792"}', values: 1x10}
      - {series: 'railscope_fleet_nodes_read{cluster="x", instance="f:14792"}', values: 8x10}
      - {series: 'railscope_fleet_finding{cluster="x", instance="f:14792", kind="link_withdrawn", severity="warning", fault_tier="link", suspect="l to s", rail="2"}', values: 1x10}
      - {series: 'railscope_fleet_finding_info{cluster="x", instance="f:14792", kind="link_withdrawn", severity="warning", fault_tier="link", suspect="l to s", rail="2", affected="a", next_step="Check it.", ends="10.0.0.0 to 10.0.0.1"}', values: 1x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: RailscopeFleetFinding
        exp_alerts:
          - exp_labels: {cluster: x, kind: link_withdrawn, fault_tier: link, suspect: l to s, rail: "2", severity: warning}
            exp_annotations:
              summary: The fleet has found a fault.
              description: link_withdrawn at l to s, rail 2. The fleet's page gives the evidence.
              kind: link_withdrawn
              part: l to s rail 2 (10.0.0.0 to 10.0.0.1)
              affected: a
              next_step: Check it.
              page_url: http://f:14792/
              runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefleetfinding
