rule_files: [../railscope.rules.yml, ../railscope.alerts.yml]
evaluation_interval: 1m
group_eval_order: [railscope.nodes, railscope.settings, railscope.counters, railscope.loss, railscope.probes,
  railscope.regression, railscope.findings, railscope.rails, railscope.drift, railscope.exporter]
tests:
  - name: most nodes regress, and one alert pages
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
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x4 1x59
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="b"}'
        values: 1x4 1x59
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="full_mesh"}'
        values: 1x4 0x59
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="rdma_rail_only"}'
        values: 0x4 1x59
      - series: 'railscope_node_info{job="rs", instance="c", nodename="c"}'
        values: 1x64
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="c"}'
        values: 1x64
      - series: 'railscope_fabric_verdict{job="rs", instance="c", verdict="full_mesh"}'
        values: 1x64
    promql_expr_test:
      - eval_time: 4m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples: []
      - eval_time: 8m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}
    alert_rule_test:
      - eval_time: 8m
        alertname: RailscopeFabricRegression
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: RDMA no longer crosses rails.
              description: 66.67% of the nodes have less RDMA reach than they should. Jobs that cross rails will hang, although ping may work.
              kind: regression
              part: the fabric between rails
              affected: 66.67% of the nodes
              next_step: Hold jobs that cross rails, or set NCCL_CROSS_NIC=0. Then read the findings on the page.
              page_url: http://a:14791/
              runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefabricregression

  - name: half of the nodes only warn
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
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="full_mesh"}'
        values: 1x64
    promql_expr_test:
      - eval_time: 8m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}

  - name: inconclusive nodes do not dilute the share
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
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="b"}'
        values: 0x64
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="inconclusive"}'
        values: 1x64
    promql_expr_test:
      - eval_time: 8m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}

  - name: an unconfirmed verdict warns, and then pages
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 1x4 1x9
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x4 0x4 1x9
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x4 0x4 0x9
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rail_only"}'
        values: 0x4 1x4 1x9
    promql_expr_test:
      - eval_time: 8m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}
      - eval_time: 13m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}

  - name: inconclusive does not fire it
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 1x19
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x4 0x19
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x4 0x19
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="inconclusive"}'
        values: 0x4 1x19
    promql_expr_test:
      - eval_time: 20m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples: []

  - name: rail-only by design never fires it
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x1 1x9 1x9
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 0x1 1x9 1x9
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="inconclusive"}'
        values: 1x1 0x9 0x9
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rail_only"}'
        values: 0x1 0x9 1x9
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rdma_rail_only"}'
        values: 0x1 1x9 0x9
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x21
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="b"}'
        values: 1x21
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="rail_only"}'
        values: 1x21
      - series: 'railscope_fabric_expected_verdict{job="rs", instance="b", verdict="rdma_rail_only"}'
        values: 1x21
    promql_expr_test:
      - eval_time: 8m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples: []
      - eval_time: 20m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples: []

  - name: the expectation needs no history
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x9
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x9
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="planes"}'
        values: 1x9
      - series: 'railscope_fabric_expected_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x9
    promql_expr_test:
      - eval_time: 5m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}

  - name: it latches through inconclusive, a restart and a new address, until reach returns
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="old", nodename="a"}'
        values: 1x4 1x4 1x19 stale _x59
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="old"}'
        values: 1x4 1x4 0x19 stale _x59
      - series: 'railscope_fabric_verdict{job="rs", instance="old", verdict="full_mesh"}'
        values: 1x4 0x4 0x19 stale _x59
      - series: 'railscope_fabric_verdict{job="rs", instance="old", verdict="inconclusive"}'
        values: 0x4 0x4 1x19 stale _x59
      - series: 'railscope_fabric_verdict{job="rs", instance="old", verdict="rail_only"}'
        values: 0x4 1x4 0x19 stale _x59
      - series: 'railscope_node_info{job="rs", instance="new", nodename="a"}'
        values: stale _x59 1x2 1x14 1x4
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="new"}'
        values: stale _x59 0x2 0x14 0x4
      - series: 'railscope_fabric_verdict{job="rs", instance="new", verdict="full_mesh"}'
        values: stale _x59 0x2 0x14 1x4
      - series: 'railscope_fabric_verdict{job="rs", instance="new", verdict="inconclusive"}'
        values: stale _x59 1x2 0x14 0x4
      - series: 'railscope_fabric_verdict{job="rs", instance="new", verdict="rail_only"}'
        values: stale _x59 0x2 1x14 0x4
    promql_expr_test:
      - eval_time: 9m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}
      - eval_time: 29m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}
      - eval_time: 59m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}
      - eval_time: 62m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}
      - eval_time: 77m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}
      - eval_time: 80m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples: []

  - name: a regressed node that turns inconclusive does not resolve it
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 1x4 1x54
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x4 1x4 0x54
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x4 0x4 0x54
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="inconclusive"}'
        values: 0x4 0x4 1x54
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rail_only"}'
        values: 0x4 1x4 0x54
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="full_mesh"}'
        values: 1x64
    promql_expr_test:
      - eval_time: 60m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}

  - name: a regressed node that leaves for good does
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 1x4 stale _x54
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x4 1x4 stale _x54
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x4 0x4 stale _x54
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rail_only"}'
        values: 0x4 1x4 stale _x54
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="full_mesh"}'
        values: 1x64
    promql_expr_test:
      - eval_time: 20m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}
      - eval_time: 30m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples: []

  - name: --fabric.expect accepts the verdict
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
      - series: 'railscope_fabric_expected_verdict{job="rs", instance="a", verdict="rail_only"}'
        values: _x20 1x40
    promql_expr_test:
      - eval_time: 15m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}
      - eval_time: 25m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples: []

  - name: clusters are told apart
    interval: 1m
    input_series:
      - series: 'railscope_node_info{cluster="x", job="rs", instance="a", nodename="a"}'
        values: 1x4 1x59
      - series: 'railscope_fabric_verdict_confirmed{cluster="x", job="rs", instance="a"}'
        values: 1x4 1x59
      - series: 'railscope_fabric_verdict{cluster="x", job="rs", instance="a", verdict="full_mesh"}'
        values: 1x4 0x59
      - series: 'railscope_fabric_verdict{cluster="x", job="rs", instance="a", verdict="rdma_rail_only"}'
        values: 0x4 1x59
      - series: 'railscope_node_info{cluster="y", job="rs", instance="a", nodename="a"}'
        values: 1x64
      - series: 'railscope_fabric_verdict_confirmed{cluster="y", job="rs", instance="a"}'
        values: 1x64
      - series: 'railscope_fabric_verdict{cluster="y", job="rs", instance="a", verdict="full_mesh"}'
        values: 1x64
      - series: 'railscope_node_info{cluster="z", job="rs", instance="b", nodename="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict_confirmed{cluster="z", job="rs", instance="b"}'
        values: 1x64
      - series: 'railscope_fabric_verdict{cluster="z", job="rs", instance="b", verdict="rail_only"}'
        values: 1x64
    promql_expr_test:
      - eval_time: 8m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{cluster="x", severity="critical"}', value: 1}
