# Recording rules, which railscope.alerts.yml and the fleet dashboard need. Each holds for any
# share of the nodes, so this file runs on every shard. A node's results are keyed by its name,
# which outlives a pod's address. A rail that is well has no series here.
groups:
  - name: railscope.nodes
    rules:
      - record: nodename:railscope_node_info:present
        expr: group by (cluster, job, nodename) (railscope_node_info)

      # A target has two of these for a while after its labels have changed, and a join needs one.
      - record: instance:railscope_node_info:newest
        expr: group by (cluster, job, instance, nodename) (topk by (cluster, job, instance) (1, timestamp(railscope_node_info)))

      # Where each node is scraped. It is kept while scrapes fail, so that an alert can still name the node.
      - record: instance:railscope_node_info:known
        expr: |
          group by (cluster, job, instance, nodename) (railscope_node_info)
          or on (cluster, job, instance) (last_over_time(instance:railscope_node_info:known[10m]) and on (cluster, job, instance) up == 0)

      # Reach is 3 for a full mesh, 2 for planes and 1 for either rail-only verdict.
      # An inconclusive node has none.
      - record: nodename:railscope_fabric_verdict:reach
        expr: |
          max by (cluster, nodename) (
            (
                 3 * (railscope_fabric_verdict{verdict="full_mesh"} == 1)
              or 2 * (railscope_fabric_verdict{verdict="planes"} == 1)
              or (railscope_fabric_verdict{verdict=~"rail_only|rdma_rail_only"} == 1)
            ) * on (cluster, job, instance) group_left (nodename) instance:railscope_node_info:newest
          )

      - record: nodename:railscope_fabric_expected_verdict:reach
        expr: |
          min by (cluster, nodename) (
            (
                 3 * railscope_fabric_expected_verdict{verdict="full_mesh"}
              or 2 * railscope_fabric_expected_verdict{verdict="planes"}
              or railscope_fabric_expected_verdict{verdict=~"rail_only|rdma_rail_only"}
            ) * on (cluster, job, instance) group_left (nodename) instance:railscope_node_info:newest
          )

      - record: nodename:railscope_fabric_verdict_confirmed:max
        expr: |
          max by (cluster, nodename) (
            railscope_fabric_verdict_confirmed * on (cluster, job, instance) group_left (nodename) instance:railscope_node_info:newest
          )

      - record: rail:railscope_rail_down:group
        expr: |
          group by (cluster, nodename, rail) (
            # A port that waits for a subnet manager is a subnet finding.
            (railscope_rail_up == 0 unless on (cluster, instance, rail) railscope_rail_state_info{state=~"INIT|ARMED"})
            * on (cluster, job, instance) group_left (nodename) instance:railscope_node_info:newest
          )

      - record: verdict:railscope_fabric_verdict:sum
        expr: |
          sum by (cluster, verdict) (railscope_fabric_verdict)

      - record: cluster:railscope_stale_nodes:count
        expr: |
          count by (cluster) (railscope_round_age_seconds > 3 * railscope_probe_interval_seconds + 60)

      - record: nodename:railscope_stale:group
        expr: |
          group by (cluster, nodename) (
            railscope_node_info and on (cluster, job, instance) railscope_round_age_seconds > 3 * railscope_probe_interval_seconds + 60
          )

  - name: railscope.settings
    rules:
      - record: version:railscope_rail_firmware:count
        expr: |
          count by (cluster, model, version) (railscope_rail_firmware_info{version!=""})

      - record: value:railscope_rail_mtu_bytes:count
        expr: |
          count_values by (cluster) ("value", railscope_rail_mtu_bytes and railscope_rail_up == 1)

      - record: value:railscope_rail_gid_index:count
        expr: |
          count_values by (cluster) ("value", railscope_rail_gid_index and railscope_rail_up == 1)

  - name: railscope.counters
    rules:
      - record: rail:railscope_rail_flaps:increase30m
        expr: |
          max by (cluster, nodename, rail) (
            (increase(railscope_rail_state_changes_total[30m]) >= 4 or changes(railscope_rail_up[30m]) >= 4)
            * on (cluster, job, instance) group_left (nodename) instance:railscope_node_info:newest
          )

      - record: rail:railscope_rail_saturated:group
        expr: |
          group by (cluster, nodename, rail) (
            (railscope_rail_events_saturated == 1) * on (cluster, job, instance) group_left (nodename) instance:railscope_node_info:newest
          )

      - record: rail:railscope_rail_errors:increase10m
        expr: |
          sum by (cluster, nodename, rail) (
            (increase(railscope_rail_errors_total[10m]) > 0) * on (cluster, job, instance) group_left (nodename) instance:railscope_node_info:newest
          )

      # A failed rc probe raises these counters too, and must not fire the alert.
      - record: rail:railscope_rail_retries:rate10m
        expr: |
          sum by (cluster, nodename, rail) (
            (
              rate(railscope_rail_retries_total[10m]) > 1
              unless on (cluster, instance, rail) increase(railscope_rail_rc_failures_total[15m]) > 0
            ) * on (cluster, job, instance) group_left (nodename) instance:railscope_node_info:newest
          )

  # The rest read many series. Groups run side by side, so each has its own.
  - name: railscope.loss
    rules:
      # Cross-rail loss counts only on a full mesh: elsewhere it is the design.
      - record: cluster:railscope_lossy_rails:count
        expr: |
          count by (cluster) (
            (rate(railscope_probes_lost_total{method="ud"}[5m]) > 0) / rate(railscope_probes_total{method="ud"}[5m]) > 0.01
            unless on (cluster, instance, scope) (
              railscope_probes_total{method="ud", scope="cross_rail"}
              unless on (cluster, instance) railscope_fabric_verdict{verdict="full_mesh"} == 1
            )
            unless on (cluster, instance) railscope_finding{severity!="info"}
          )

  - name: railscope.probes
    rules:
      - record: scope:railscope_probes:rate5m
        expr: sum by (cluster, scope) (rate(railscope_probes_total{method="ud"}[5m]))

      - record: scope:railscope_probes_lost:rate5m
        expr: sum by (cluster, scope) (rate(railscope_probes_lost_total{method="ud"}[5m]))

  - name: railscope.cells.ip
    rules:
      - record: cell:railscope_cell_reachable_ratio:avg
        expr: avg by (cluster, method, src_rail, dst_rail) (railscope_cell_reachable_ratio{method="udp"})
        labels: {method: udp} # tells promtool that this is not the rule below

  - name: railscope.cells.rdma
    rules:
      - record: cell:railscope_cell_reachable_ratio:avg
        expr: avg by (cluster, method, src_rail, dst_rail) (railscope_cell_reachable_ratio{method=~"ud|rc"})
