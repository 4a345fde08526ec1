rule_files: [../railscope.rules.yml, ../railscope.alerts.yml]
evaluation_interval: 1m
group_eval_order: [railscope.nodes, railscope.settings, railscope.counters, railscope.loss, railscope.probes,
  railscope.regression, railscope.findings, railscope.rails, railscope.drift, railscope.exporter]
tests:
  - name: firmware differs within a model
    interval: 1m
    input_series:
      - series: 'railscope_rail_firmware_info{cluster="x", job="rs", instance="a", rail="0", model="cx7", version="28.39"}'
        values: 1x40
      - series: 'railscope_rail_firmware_info{cluster="x", job="rs", instance="b", rail="0", model="cx7", version="28.40"}'
        values: 1x40
      - series: 'railscope_rail_firmware_info{cluster="y", job="rs", instance="a", rail="0", model="cx7", version="28.41"}'
        values: 1x40
      - series: 'railscope_rail_firmware_info{cluster="y", job="rs", instance="b", rail="0", model="bf3", version="32.1"}'
        values: 1x40
      - series: 'railscope_rail_firmware_info{cluster="y", job="rs", instance="c", rail="0", model="cx7"}'
        values: 1x40
    promql_expr_test:
      - eval_time: 20m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFirmwareDrift", alertstate="firing"})
        exp_samples: []
      - eval_time: 35m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeFirmwareDrift", alertstate="firing"})
        exp_samples:
          - {labels: '{cluster="x", model="cx7", severity="warning"}', value: 1}

  - name: the MTU differs on rails that are up
    interval: 1m
    input_series:
      - series: 'railscope_rail_mtu_bytes{cluster="x", job="rs", instance="a", rail="0"}'
        values: 9000x40
      - series: 'railscope_rail_up{cluster="x", job="rs", instance="a", rail="0"}'
        values: 1x40
      - series: 'railscope_rail_mtu_bytes{cluster="x", job="rs", instance="b", rail="0"}'
        values: 1500x40
      - series: 'railscope_rail_up{cluster="x", job="rs", instance="b", rail="0"}'
        values: 1x40
      - series: 'railscope_rail_mtu_bytes{cluster="y", job="rs", instance="a", rail="0"}'
        values: 9000x40
      - series: 'railscope_rail_up{cluster="y", job="rs", instance="a", rail="0"}'
        values: 1x40
      - series: 'railscope_rail_mtu_bytes{cluster="y", job="rs", instance="b", rail="0"}'
        values: 1500x40
      - series: 'railscope_rail_up{cluster="y", job="rs", instance="b", rail="0"}'
        values: 0x40
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeMTUDrift", alertstate="firing"})
        exp_samples: []
      - eval_time: 20m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeMTUDrift", alertstate="firing"})
        exp_samples:
          - {labels: '{cluster="x", severity="warning"}', value: 1}

  - name: the GID index differs on rails that are up
    interval: 1m
    input_series:
      - series: 'railscope_rail_gid_index{cluster="x", job="rs", instance="a", rail="0"}'
        values: 3x40
      - series: 'railscope_rail_up{cluster="x", job="rs", instance="a", rail="0"}'
        values: 1x40
      - series: 'railscope_rail_gid_index{cluster="x", job="rs", instance="b", rail="0"}'
        values: 5x40
      - series: 'railscope_rail_up{cluster="x", job="rs", instance="b", rail="0"}'
        values: 1x40
      - series: 'railscope_rail_gid_index{cluster="y", job="rs", instance="a", rail="0"}'
        values: 3x40
      - series: 'railscope_rail_up{cluster="y", job="rs", instance="a", rail="0"}'
        values: 1x40
      - series: 'railscope_rail_gid_index{cluster="y", job="rs", instance="b", rail="0"}'
        values: 5x40
      - series: 'railscope_rail_up{cluster="y", job="rs", instance="b", rail="0"}'
        values: 0x40
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeGIDIndexDrift", alertstate="firing"})
        exp_samples: []
      - eval_time: 20m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeGIDIndexDrift", alertstate="firing"})
        exp_samples:
          - {labels: '{cluster="x", severity="warning"}', value: 1}

  - name: a verdict stays inconclusive
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x19 1x4
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="a"}'
        values: 0x19 1x4
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="full_mesh"}'
        values: 0x19 1x4
      - series: 'railscope_fabric_verdict{job="rs", instance="a", verdict="inconclusive"}'
        values: 1x19 0x4
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x19 1x4
      - series: 'railscope_fabric_verdict_confirmed{job="rs", instance="b"}'
        values: 0x19 1x4
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="full_mesh"}'
        values: 0x19 1x4
      - series: 'railscope_fabric_verdict{job="rs", instance="b", verdict="inconclusive"}'
        values: 1x19 0x4
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeInconclusive", alertstate="firing"})
        exp_samples: []
      - eval_time: 18m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeInconclusive", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}
      - eval_time: 23m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeInconclusive", alertstate="firing"})
        exp_samples: []

  - name: rounds stop
    interval: 1m
    input_series:
      - series: 'railscope_round_age_seconds{job="rs", instance="a"}'
        values: 3x10 3+60x20
      - series: 'railscope_probe_interval_seconds{job="rs", instance="a"}'
        values: 5x31
    promql_expr_test:
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeProbesStale", alertstate="firing"})
        exp_samples: []
      - eval_time: 25m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeProbesStale", alertstate="firing"})
        exp_samples:
          - {labels: '{severity="warning"}', value: 1}

  - name: an exporter cannot be scraped, for hours
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 stale
      - series: 'up{job="rs", instance="a"}'
        values: 1x4 0x200
      - series: 'up{cluster="y", job="other", instance="a"}'
        values: 0x200
    promql_expr_test:
      - eval_time: 4m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeExporterGone", alertstate="firing"})
        exp_samples: []
      - eval_time: 15m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeExporterGone", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="a", severity="warning"}', value: 1}
      - eval_time: 3h
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeExporterGone", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="a", severity="warning"}', value: 1}

  - name: a target vanishes
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="a", nodename="a"}'
        values: 1x4 stale
    promql_expr_test:
      - eval_time: 15m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeExporterGone", alertstate="firing"})
        exp_samples:
          - {labels: '{nodename="a", severity="warning"}', value: 1}
      - eval_time: 2h
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeExporterGone", alertstate="firing"})
        exp_samples: []

  - name: a pod moves
    interval: 1m
    input_series:
      - series: 'railscope_node_info{job="rs", instance="old", nodename="a"}'
        values: 1x4 stale
      - series: 'railscope_node_info{job="rs", instance="new", nodename="a"}'
        values: _x6 1x30
    promql_expr_test:
      - eval_time: 15m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeExporterGone", alertstate="firing"})
        exp_samples: []

  - name: a wrong setting on many nodes is one alert, and a flapping link is one
    interval: 1m
    input_series:
      - series: 'railscope_finding{job="rs", instance="a", kind="class_not_lossless", severity="warning", fault_tier="host", suspect="a"}'
        values: 1x20
      - series: 'railscope_finding{job="rs", instance="b", kind="class_not_lossless", severity="warning", fault_tier="host", suspect="b"}'
        values: 1x20
      - series: 'railscope_finding{job="rs", instance="b", kind="link_flapping", severity="critical", fault_tier="nic", suspect="b", rail="1"}'
        values: 1x20
      - series: 'railscope_node_info{job="rs", instance="b", nodename="b"}'
        values: 1x20
      - series: 'railscope_rail_state_changes_total{job="rs", instance="b", rail="1"}'
        values: 0+2x20
    promql_expr_test:
      - eval_time: 3m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeSettingsFinding", alertstate="firing"})
        exp_samples: []
      - eval_time: 10m
        expr: group without (alertname, alertstate) (ALERTS{alertname="RailscopeSettingsFinding", alertstate="firing"})
        exp_samples:
          - {labels: '{kind="class_not_lossless", severity="warning"}', value: 1}
      - eval_time: 10m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="RailscopeSettingsFinding"}', value: 1}
          - {labels: '{alertname="RailscopeNodeFinding"}', value: 1}
