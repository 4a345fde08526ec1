# Recording rules, which railscope.alerts.yml needs. Each reads one node's series, and
# keys the result by the node's name, which outlives a pod's address.
groups:
  - name: railscope.nodes
    rules:
      - record: nodename:railscope_node_info:present
        expr: group by (cluster, job, nodename) (railscope_node_info)

      # Reach is 3 for a full mesh, 2 for planes and 1 for either rail-only verdict.
      # An inconclusive node has none.
      - record: nodename:railscope_fabric_verdict:reach
        expr: |
          max by (cluster, nodename) (
            (
                 3 * (railscope_fabric_verdict{verdict="full_mesh"} == 1)
              or 2 * (railscope_fabric_verdict{verdict="planes"} == 1)
              or (railscope_fabric_verdict{verdict=~"rail_only|rdma_rail_only"} == 1)
            ) * on (cluster, job, instance) group_left (nodename) railscope_node_info
          )

      - record: nodename:railscope_fabric_expected_verdict:reach
        expr: |
          min by (cluster, nodename) (
            (
                 3 * railscope_fabric_expected_verdict{verdict="full_mesh"}
              or 2 * railscope_fabric_expected_verdict{verdict="planes"}
              or railscope_fabric_expected_verdict{verdict=~"rail_only|rdma_rail_only"}
            ) * on (cluster, job, instance) group_left (nodename) railscope_node_info
          )

      - record: nodename:railscope_fabric_verdict_confirmed:max
        expr: |
          max by (cluster, nodename) (
            railscope_fabric_verdict_confirmed * on (cluster, job, instance) group_left (nodename) railscope_node_info
          )
