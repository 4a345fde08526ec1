rule_files: [../railscope.rules.yml, ../railscope.alerts.yml]
evaluation_interval: 1m
group_eval_order: [railscope.nodes, railscope.settings, railscope.counters, railscope.loss, railscope.probes,
  railscope.regression, railscope.findings, railscope.rails, railscope.drift, railscope.exporter]
tests:
  - name: one NIC is one alert, whoever reports it, and however
    interval: 1m
    input_series:
      - series: 'railscope_finding{job="rs", instance="a", kind="port_dead", severity="critical", fault_tier="nic", suspect="b", rail="3"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="c", kind="port_dead", severity="critical", fault_tier="nic", suspect="b", rail="3"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="b", kind="rate_differs", severity="warning", fault_tier="nic", suspect="b", rail="3"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="b", kind="port_lossy", severity="warning", fault_tier="nic", suspect="b", rail="4"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="d", kind="path_dead", severity="critical", fault_tier="unknown", rail="3"}'
        values: 1x10 stale
      - series: 'railscope_finding_candidate{job="rs", instance="d", kind="path_dead", rail="3", fault="0", suspect="b"}'
        values: 1x10 stale
      - series: 'railscope_finding_candidate{job="rs", instance="d", kind="path_dead", rail="3", fault="0", suspect="10.3.0.1"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeNodeFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="b", suspect="b", rail="3", severity="critical"}', value: 1}
          - {labels: '{nodename="b", suspect="b", rail="4", severity="warning"}', value: 1}
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricFinding", alertstate="firing"})
        exp_samples: []
      - eval_time: 14m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeNodeFinding", alertstate="firing"})
        exp_samples: []

  - name: another fault on the same rail is another alert
    interval: 1m
    input_series:
      - series: 'railscope_finding{job="rs", instance="a", kind="port_dead", severity="critical", fault_tier="nic", suspect="b", rail="1"}'
        values: 1x10 stale
      # One elsewhere, one node that sees both, and one of a release that gives no candidates.
      - series: 'railscope_finding{job="rs", instance="c", kind="path_dead", severity="critical", fault_tier="unknown", rail="1"}'
        values: 1x10 stale
      - series: 'railscope_finding_candidate{job="rs", instance="c", kind="path_dead", rail="1", fault="0", suspect="x"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="d", kind="path_dead", severity="critical", fault_tier="unknown", rail="1"}'
        values: 1x10 stale
      - series: 'railscope_finding_candidate{job="rs", instance="d", kind="path_dead", rail="1", fault="0", suspect="b"}'
        values: 1x10 stale
      - series: 'railscope_finding_candidate{job="rs", instance="d", kind="path_dead", rail="1", fault="1", suspect="x"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="e", kind="path_dead", severity="critical", fault_tier="unknown", rail="1"}'
        values: 1x10 stale
      # A lossy port explains no dead path.
      - series: 'railscope_finding{job="rs", instance="a", kind="port_lossy", severity="warning", fault_tier="nic", suspect="x", rail="1"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 5m
        expr: kind:railscope_finding:unplaced
        exp_samples:
          - {labels: 'kind:railscope_finding:unplaced{kind="path_dead", rail="1", severity="critical"}', value: 3}
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{kind="path_dead", rail="1", severity="critical"}', value: 1}

  - name: a port that flaps explains only the flaps that have it as a candidate
    interval: 1m
    input_series:
      - series: 'railscope_finding{job="rs", instance="a", kind="flapping", severity="critical", fault_tier="nic", suspect="b", rail="1"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="c", kind="flapping", severity="critical", fault_tier="unknown", rail="1"}'
        values: 1x10 stale
      - series: 'railscope_finding_candidate{job="rs", instance="c", kind="flapping", rail="1", fault="0", suspect="b"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="d", kind="flapping", severity="critical", fault_tier="unknown", rail="1"}'
        values: 1x10 stale
      - series: 'railscope_finding_candidate{job="rs", instance="d", kind="flapping", rail="1", fault="0", suspect="x"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 5m
        expr: kind:railscope_finding:unplaced
        exp_samples:
          - {labels: 'kind:railscope_finding:unplaced{kind="flapping", rail="1", severity="critical"}', value: 1}

  - name: a core is alerted on as a spine is
    interval: 1m
    input_series:
      - series: 'railscope_finding{job="rs", instance="a", kind="spine_drops_flows", severity="critical", fault_tier="core", suspect="10.8.0.1"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeSpineFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{kind="spine_drops_flows", severity="critical"}', value: 1}

  - name: info, and what other alerts cover, is no node alert
    interval: 1m
    input_series:
      - series: 'railscope_finding{job="rs", instance="a", kind="no_route", severity="info", fault_tier="host", suspect="a"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="a", kind="rail_down", severity="critical", fault_tier="nic", suspect="a", rail="1"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="a", kind="firmware_differs", severity="warning", fault_tier="nic", suspect="a"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeNodeFinding", alertstate="firing"})
        exp_samples: []

  - name: routes lost everywhere are the regression
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 1x59
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x4 1x59
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x4 0x59
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rdma_rail_only"}'
        values: 0x4 1x59
      - series: 'railscope_finding{job="rs", instance="a", kind="no_route", severity="critical", fault_tier="host", suspect="a"}'
        values: _x5 1x20
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeNodeFinding", alertstate="firing"})
        exp_samples: []
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}

  - name: one leaf is one alert, under any address
    interval: 1m
    input_series:
      - series: 'railscope_finding{cluster="x", job="rs", instance="a", kind="leaf_dead", severity="critical", fault_tier="leaf", suspect="10.5.1.1", rail="5"}'
        values: 1x10 stale
      - series: 'railscope_finding{cluster="x", job="rs", instance="b", kind="leaf_dead", severity="critical", fault_tier="leaf", suspect="10.5.2.1", rail="5"}'
        values: 1x10 stale
      - series: 'railscope_finding{cluster="y", job="rs", instance="a", kind="leaf_lossy", severity="warning", fault_tier="leaf", suspect="10.2.1.1", rail="2"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeLeafFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{cluster="x", kind="leaf_dead", rail="5", severity="critical"}', value: 1}
          - {labels: '{cluster="y", kind="leaf_lossy", rail="2", severity="warning"}', value: 1}
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeNodeFinding", alertstate="firing"})
        exp_samples: []
      - eval_time: 14m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeLeafFinding", alertstate="firing"})
        exp_samples: []

  - name: one spine is one alert
    interval: 1m
    input_series:
      - series: 'railscope_finding{job="rs", instance="a", kind="spine_drops_flows", severity="critical", fault_tier="spine", suspect="10.9.0.1"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="b", kind="spine_drops_flows", severity="critical", fault_tier="spine", suspect="10.9.4.1"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="a", kind="roce_filtered", severity="info", fault_tier="spine", suspect="10.9.0.1"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="a", kind="large_packets_lost", severity="warning", fault_tier="spine"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="b", kind="link_dead", severity="critical", fault_tier="link", suspect="10.1.0.1 to 10.9.0.1", rail="1"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeSpineFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{kind="spine_drops_flows", severity="critical"}', value: 1}
          - {labels: '{kind="large_packets_lost", severity="warning"}', value: 1}
          - {labels: '{kind="link_dead", severity="critical"}', value: 1}
      - eval_time: 14m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeSpineFinding", alertstate="firing"})
        exp_samples: []

  - name: a fault without a culprit
    interval: 1m
    input_series:
      - series: 'railscope_finding{job="rs", instance="a", kind="path_dead", severity="critical", fault_tier="unknown", rail="2"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="b", kind="path_dead", severity="critical", fault_tier="unknown", rail="2"}'
        values: 1x10 stale
      - series: 'railscope_finding{job="rs", instance="a", kind="peers_disagree", severity="warning", fault_tier="unknown"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{kind="path_dead", rail="2", severity="critical"}', value: 1}
          - {labels: '{kind="peers_disagree", severity="warning"}', value: 1}
      - eval_time: 14m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricFinding", alertstate="firing"})
        exp_samples: []

  - name: a dead leaf hides no port that is down under another
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x10
      - series: 'railscope_node_info{job="rs", instance="x", nodename="x"}'
        values: 1x10
      - series: 'railscope_rail_up{job="rs", instance="a", rail="1"}'
        values: 0x10
      - series: 'railscope_rail_up{job="rs", instance="x", rail="1"}'
        values: 0x10
      - series: 'railscope_finding{job="rs", instance="a", kind="leaf_dead", severity="critical", fault_tier="leaf", suspect="10.1.0.1", rail="1"}'
        values: 1x10
      - series: 'railscope_finding{job="rs", instance="x", kind="rail_down", severity="critical", fault_tier="nic", suspect="x", rail="1"}'
        values: 1x10
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeRailDown", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="x", rail="1", severity="critical"}', value: 1}

  - name: a failed scrape resolves nothing, and a repair does
    interval: 1m
    input_series:
      - {series: 'up{job="rs", instance="a"}', values: 1x19 0 1x20}
      - {series: 'railscope_node_info{job="rs", instance="a", nodename="a"}', values: 1x19 stale 1x20}
      - {series: 'railscope_rail_up{job="rs", instance="a", rail="7"}', values: 0x19 stale 0x4 1x15}
      - {series: 'railscope_rail_events_saturated{job="rs", instance="a", rail="6"}', values: 1x19 stale 1x4 0x15}
      - {series: 'railscope_finding{job="rs", instance="a", kind="port_dead", severity="critical", fault_tier="nic", suspect="b", rail="3"}', values: 1x19 stale 1x4 stale}
      - {series: 'railscope_finding{job="rs", instance="a", kind="leaf_dead", severity="critical", fault_tier="leaf", suspect="l", rail="2"}', values: 1x19 stale 1x4 stale}
      - {series: 'railscope_finding{job="rs", instance="a", kind="spine_drops_flows", severity="critical", fault_tier="spine", suspect="s"}', values: 1x19 stale 1x4 stale}
      - {series: 'railscope_finding{job="rs", instance="a", kind="path_dead", severity="critical", fault_tier="unknown", rail="1"}', values: 1x19 stale 1x4 stale}
      - {series: 'railscope_finding{job="rs", instance="a", kind="qos_differs", severity="warning", fault_tier="nic", suspect="a", rail="1"}', values: 1x19 stale 1x4 stale}
    promql_expr_test:
      - eval_time: 24m
        expr: min_over_time(count(ALERTS{alertstate="firing"})[330s:1m])
        exp_samples: [{value: 7}]
      - eval_time: 29m
        expr: count(ALERTS)
        exp_samples: []
