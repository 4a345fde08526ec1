rule_files: [../railscope.rules.yml, ../railscope.alerts.yml]
evaluation_interval: 1m
group_eval_order: [railscope.nodes, railscope.settings, railscope.counters, railscope.loss, railscope.probes,
  railscope.regression, railscope.findings, railscope.rails, railscope.drift, railscope.exporter]
tests:
  - name: a rail is down
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x60
      - series: 'railscope_rail_up{job="rs", instance="a", rail="0"}'
        values: 1x4 0x10 1x10
      - series: 'railscope_rail_up{job="rs", instance="a", rail="1"}'
        values: 1x25
    promql_expr_test:
      - eval_time: 4m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeRailDown", alertstate="firing"})
        exp_samples: []
      - eval_time: 9m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeRailDown", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="a", rail="0", severity="critical"}', value: 1}
      - eval_time: 20m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeRailDown", alertstate="firing"})
        exp_samples: []
      - eval_time: 20m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeRailFlapping", alertstate="firing"})
        exp_samples: []

  - name: its leaf is dead
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x60
      - series: 'railscope_rail_up{job="rs", instance="a", rail="0"}'
        values: 0x10
      - series: 'railscope_finding{job="rs", instance="a", kind="leaf_dead", severity="critical", fault_tier="leaf", rail="0"}'
        values: 1x10 stale
    promql_expr_test:
      - eval_time: 9m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeRailDown", alertstate="firing"})
        exp_samples: []

  - name: a rail flaps between scrapes
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x60
      - series: 'railscope_rail_up{job="rs", instance="a", rail="0"}'
        values: 1x20
      - series: 'railscope_rail_state_changes_total{job="rs", instance="a", rail="0"}'
        values: 0 0 2 2 4 6x15
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeRailFlapping", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="a", rail="0", severity="warning"}', value: 1}

  - name: loss on a full mesh
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x64
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x64
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x64
      - series: 'railscope_probes_total{job="rs", instance="a", method="ud", src_rail="0", scope="cross_rail"}'
        values: 0+100x60
      - series: 'railscope_probes_lost_total{job="rs", instance="a", method="ud", src_rail="0", scope="cross_rail"}'
        values: 0+2x60
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="full_mesh"}'
        values: 1x64
      - series: 'railscope_probes_total{job="rs", instance="b", method="ud", src_rail="0", scope="same_rail"}'
        values: 0+100x60
      - series: 'railscope_probes_lost_total{job="rs", instance="b", method="ud", src_rail="0", scope="same_rail"}'
        values: 0+3x60
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeProbeLoss", alertstate="firing"})
        exp_samples: []
      - eval_time: 25m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeProbeLoss", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}

  - name: loss by design, or with a finding, or slight
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x59
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x59
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rail_only"}'
        values: 1x59
      - series: 'railscope_probes_total{job="rs", instance="a", method="ud", src_rail="0", scope="cross_rail"}'
        values: 0+100x60
      - series: 'railscope_probes_lost_total{job="rs", instance="a", method="ud", src_rail="0", scope="cross_rail"}'
        values: 0+100x60
      - series: 'railscope_probes_total{job="rs", instance="a", method="ud", src_rail="0", scope="same_rail"}'
        values: 0+100x60
      - series: 'railscope_probes_lost_total{job="rs", instance="a", method="ud", src_rail="0", scope="same_rail"}'
        values: 0+0.5x60
      - series: 'railscope_probes_total{job="rs", instance="b", method="ud", src_rail="0", scope="same_rail"}'
        values: 0+100x60
      - series: 'railscope_probes_lost_total{job="rs", instance="b", method="ud", src_rail="0", scope="same_rail"}'
        values: 0+20x60
      - series: 'railscope_finding{job="rs", instance="b", kind="port_lossy", severity="warning", fault_tier="nic", suspect="b", rail="0"}'
        values: 1x60
    promql_expr_test:
      - eval_time: 25m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeProbeLoss", alertstate="firing"})
        exp_samples: []

  - name: errors keep rising, or rose once
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x60
      - series: 'railscope_rail_errors_total{job="rs", instance="a", rail="0"}'
        values: 0+3x60
      - series: 'railscope_rail_errors_total{job="rs", instance="a", rail="1"}'
        values: 0x5 9x55
      - series: 'railscope_rail_events_total{job="rs", instance="a", rail="1", counter="np_cnp_sent", class="congestion"}'
        values: 0+900x60
    promql_expr_test:
      - eval_time: 18m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeErrorCountersRising", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="a", rail="0", severity="warning"}', value: 1}

  - name: our own probes fire no counter alert
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x60
      - series: 'railscope_rail_retries_total{job="rs", instance="a", rail="0"}'
        values: 0+200x60
      - series: 'railscope_rail_rc_failures_total{job="rs", instance="a", rail="0"}'
        values: 0x60
      - series: 'railscope_rail_retries_total{job="rs", instance="a", rail="1"}'
        values: 0+200x60
      - series: 'railscope_rail_rc_failures_total{job="rs", instance="a", rail="1"}'
        values: 0+50x60
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeRetryCountersRising", alertstate="firing"})
        exp_samples: []
      - eval_time: 30m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeRetryCountersRising", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="a", rail="0", severity="warning"}', value: 1}
      - eval_time: 30m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeErrorCountersRising", alertstate="firing"})
        exp_samples: []

  - name: a counter is stuck
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x60
      - series: 'railscope_rail_events_saturated{job="rs", instance="a", rail="0", counter="link_downed", class="error"}'
        values: 1x20 0x10
    promql_expr_test:
      - eval_time: 18m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeCounterSaturated", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="a", rail="0", severity="warning"}', value: 1}
      - eval_time: 25m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeCounterSaturated", alertstate="firing"})
        exp_samples: []

  - name: a target has two sets of labels for a while, and a gate cannot ask
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a", pod="old"}'
        values: 1x3
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a", pod="new"}'
        values: _x3 1x20
      - series: 'railscope_rail_up{job="rs", instance="a", rail="0"}'
        values: 0x20
      - series: 'railscope_gate_working{instance="a"}'
        values: 0x20
      - series: 'railscope_gate_working{instance="b"}'
        values: 1x20
    promql_expr_test:
      - eval_time: 6m
        expr: rail:railscope_rail_down:group
        exp_samples:
          - {labels: 'rail:railscope_rail_down:group{nodename="a", rail="0"}', value: 1}
      - eval_time: 6m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeGateBlind", alertstate="firing"})
        exp_samples: []
      - eval_time: 12m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeGateBlind", alertstate="firing"})
        exp_samples:
          - {labels: '{instance="a", severity="warning"}', value: 1}
