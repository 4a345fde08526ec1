rule_files: [../railscope.rules.yml, ../railscope.alerts.yml]
evaluation_interval: 5m
group_eval_order: [railscope.nodes, railscope.settings, railscope.counters, railscope.loss, railscope.probes,
  railscope.regression, railscope.findings, railscope.rails, railscope.drift, railscope.exporter]
tests:
  - name: it stays latched after the week
    interval: 5m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 1x2599
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x4 1x2599
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x4 0x2599
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rail_only"}'
        values: 0x4 1x2599
    promql_expr_test:
      - eval_time: 8d
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}

  - name: a full mesh of over a week ago is forgotten
    interval: 5m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 1x2099 1x49
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x4 0x2099 1x49
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x4 0x2099 0x49
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="inconclusive"}'
        values: 0x4 1x2099 0x49
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rail_only"}'
        values: 0x4 0x2099 1x49
    promql_expr_test:
      - eval_time: 7d10h
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples: []

  - name: a full mesh of six days ago is not
    interval: 5m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 1x1749 1x49
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 1x4 0x1749 1x49
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 1x4 0x1749 0x49
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="inconclusive"}'
        values: 0x4 1x1749 0x49
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="rail_only"}'
        values: 0x4 0x1749 1x49
    promql_expr_test:
      - eval_time: 6d5h
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="critical"}', value: 1}
