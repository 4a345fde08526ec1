# Alerts, which must see the whole cluster. They work with or without a cluster label, and read
# only findings, up, the audit's time, the fleet's metrics and what railscope.rules.yml records.
groups:
  - name: railscope.regression
    rules:
      # When each node last saw a full mesh. The rule carries its own value forward, which costs far
      # less than a query over a week. It forgets after a week, unless the alert is firing.
      - record: nodename:railscope_full_mesh:last_timestamp
        expr: |
          time() * group by (cluster, nodename) (nodename:railscope_fabric_verdict:reach == 3)
          or (last_over_time(nodename:railscope_full_mesh:last_timestamp[6h]) > time() - 7 * 86400)
          or (
            last_over_time(nodename:railscope_full_mesh:last_timestamp[6h])
            and on (cluster) max_over_time(ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"}[10m])
          )

      # 0 for a node with the reach that it should have, 1 with less, and 2 if that is confirmed.
      # While the alert fires, an inconclusive node keeps its level. So does one that has vanished:
      # for 15 minutes, or until any node has a verdict.
      - record: nodename:railscope_regression:level
        expr: |
          (1 + nodename:railscope_fabric_verdict_confirmed:max) * (
            nodename:railscope_fabric_verdict:reach < bool (
              nodename:railscope_fabric_expected_verdict:reach
              or 3 * group by (cluster, nodename) (nodename:railscope_full_mesh:last_timestamp)
              or nodename:railscope_fabric_verdict:reach
            )
          )
          or (
            last_over_time(nodename:railscope_regression:level[10m])
            and on (cluster) max_over_time(ALERTS{alertname="RailscopeFabricRegression", alertstate="firing"}[10m])
            unless (
              last_over_time(nodename:railscope_regression:level[10m])
              and on (cluster) nodename:railscope_fabric_verdict:reach
              unless on (cluster, nodename) last_over_time(nodename:railscope_node_info:present[15m])
            )
          )

      - record: cluster:railscope_regression:ratio
        expr: |
          avg by (cluster) (nodename:railscope_regression:level > bool 0)

      # Once it fires it needs no more confirmation, which a restarted exporter lacks at first.
      - alert: RailscopeFabricRegression
        expr: |
          cluster:railscope_regression:ratio > 0.5
          and on (cluster) (
            avg by (cluster) (nodename:railscope_regression:level == bool 2) > 0.5
            or on (cluster) max_over_time(ALERTS{alertname="RailscopeFabricRegression", alertstate="firing", severity="critical"}[10m])
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: RDMA no longer crosses rails.
          description: >-
            {{ $value | humanizePercentage }} of the nodes{{ with $labels.cluster }} in {{ . }}{{ end }} have less
            RDMA reach than they should. Jobs that cross rails will hang, although ping may work.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefabricregression

      - alert: RailscopeFabricRegression
        expr: |
          cluster:railscope_regression:ratio > 0
          unless on (cluster) ALERTS{alertname="RailscopeFabricRegression", severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: RDMA may no longer cross rails on some nodes.
          description: >-
            {{ $value | humanizePercentage }} of the nodes{{ with $labels.cluster }} in {{ . }}{{ end }} have less
            RDMA reach than they should, but they are at most half, or it is not confirmed.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefabricregression

  - name: railscope.findings
    rules:
      # 1 while a fleet has a result, and has read as many nodes as are scraped. Its alerts then take
      # the place of the nodes'. The range rides out a restart, and a fault that is being placed.
      - record: cluster:railscope_fleet:covers
        expr: |
          group by (cluster) (max_over_time(railscope_fleet_health{health!="unknown"}[2m]) == 1)
          unless (
            max by (cluster) (max_over_time(railscope_fleet_nodes_read[2m]))
            < count by (cluster) (group by (cluster, nodename) (nodename:railscope_node_info:present))
          )

      # The fleet's findings, without those that have an alert of their own.
      - record: suspect:railscope_fleet_finding:group
        expr: |
          group by (cluster, kind, severity, fault_tier, suspect, rail) (
            railscope_fleet_finding{
              severity!="info", fault_tier!="subnet", kind!~"node_unreachable|firmware_differs|mtu_differs|gid_index_differs|counter_saturated",
              kind!~"class_not_lossless|qos_differs|cnp_on_paused_priority|congestion_control_off|firmware_advisory|(mtu|firmware)_unexpected"
            }
            unless (
              railscope_fleet_finding{kind=~"no_route|wrong_egress|roce_filtered|class_dropped"}
              and on (cluster) cluster:railscope_regression:ratio > 0.5
            )
          )

      - alert: RailscopeFleetFinding
        expr: |
          suspect:railscope_fleet_finding:group{severity="critical"}
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: The fleet has found a fault.
          description: >-
            {{ $labels.kind }}{{ with $labels.suspect }} at {{ . }}{{ end }}{{ with $labels.rail }}, rail {{ . }}{{ end }}.
            The fleet's page gives the evidence, the nodes affected and the next step.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefleetfinding

      - alert: RailscopeFleetFinding
        expr: |
          suspect:railscope_fleet_finding:group{severity="warning"}
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: The fleet has found a fault.
          description: >-
            {{ $labels.kind }}{{ with $labels.suspect }} at {{ . }}{{ end }}{{ with $labels.rail }}, rail {{ . }}{{ end }}.
            The fleet's page gives the evidence, the nodes affected and the next step.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefleetfinding

      - alert: RailscopeFleetGone
        expr: |
          group by (cluster) (last_over_time(railscope_fleet_nodes_read[1h])) unless cluster:railscope_fleet:covers
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The fleet does not speak for all nodes.
          description: >-
            It is down, has no result, or reads fewer nodes than are scraped. The nodes' own alerts are in force, and name no link.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefleetgone

      # The findings of nodes and audits that no fleet speaks for. The range rides out a failed scrape.
      - record: instance:railscope_finding:uncovered
        expr: |
          max_over_time(railscope_finding{severity!="info"}[1m])
          unless (
            max_over_time(railscope_finding{fault_tier!="subnet"}[1m]) and on (cluster) cluster:railscope_fleet:covers
            unless on (cluster, instance) railscope_audit_timestamp_seconds
          )

      # How many nodes report each finding.
      - record: cluster:railscope_finding:observers
        expr: |
          count by (cluster, kind, severity, fault_tier, suspect, rail) (instance:railscope_finding:uncovered)

      # The findings about nodes, without those that one alert for the whole cluster covers.
      - record: suspect:railscope_finding:observers
        expr: |
          sum by (cluster, severity, suspect, rail) (
            cluster:railscope_finding:observers{
              fault_tier=~"host|nic|unknown", suspect!="",
              kind!~"rail_down|rail_missing|firmware_differs|mtu_differs|gid_index_differs|counter_saturated",
              kind!~"class_not_lossless|qos_differs|cnp_on_paused_priority|congestion_control_off|firmware_advisory|(mtu|firmware)_unexpected"
            }
            unless (
              cluster:railscope_finding:observers{kind=~"no_route|wrong_egress"}
              and on (cluster) cluster:railscope_regression:ratio > 0.5
            )
          )

      - alert: RailscopeNodeFinding
        expr: |
          sum by (cluster, suspect, rail) (suspect:railscope_finding:observers{severity="critical"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A node, or one of its NICs, is at fault.
          description: >-
            Railscope blames {{ $labels.suspect }}{{ with $labels.rail }} on rail {{ . }}{{ end }}.
            The status page of that node gives the evidence and the next step.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopenodefinding

      - alert: RailscopeNodeFinding
        expr: |
          sum by (cluster, suspect, rail) (suspect:railscope_finding:observers{severity="warning"})
          unless on (cluster, suspect, rail) suspect:railscope_finding:observers{severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A node, or one of its NICs, is at fault.
          description: >-
            Railscope blames {{ $labels.suspect }}{{ with $labels.rail }} on rail {{ . }}{{ end }}.
            The status page of that node gives the evidence and the next step.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopenodefinding

      - alert: RailscopeLeafFinding
        expr: |
          sum by (cluster, kind, rail) (cluster:railscope_finding:observers{fault_tier="leaf", severity="critical"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A leaf switch is at fault.
          description: >-
            {{ $value }} nodes report {{ $labels.kind }}{{ with $labels.rail }} on rail {{ . }}{{ end }}.
            The fleet dashboard lists the leaf's addresses.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeleaffinding

      - alert: RailscopeLeafFinding
        expr: |
          sum by (cluster, kind, rail) (cluster:railscope_finding:observers{fault_tier="leaf", severity="warning"})
          unless on (cluster, kind, rail) cluster:railscope_finding:observers{fault_tier="leaf", severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A leaf switch is at fault.
          description: >-
            {{ $value }} nodes report {{ $labels.kind }}{{ with $labels.rail }} on rail {{ . }}{{ end }}.
            The fleet dashboard lists the leaf's addresses.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeleaffinding

      - alert: RailscopeSpineFinding
        expr: |
          sum by (cluster, kind) (cluster:railscope_finding:observers{fault_tier=~"spine|core", severity="critical"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A spine switch is at fault.
          description: >-
            {{ $value }} nodes report {{ $labels.kind }}. The fleet dashboard lists the spine's addresses.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopespinefinding

      - alert: RailscopeSpineFinding
        expr: |
          sum by (cluster, kind) (cluster:railscope_finding:observers{fault_tier=~"spine|core", severity="warning"})
          unless on (cluster, kind) cluster:railscope_finding:observers{fault_tier=~"spine|core", severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A spine switch is at fault.
          description: >-
            {{ $value }} nodes report {{ $labels.kind }}. The fleet dashboard lists the spine's addresses.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopespinefinding

      - alert: RailscopeSubnetFinding
        expr: |
          sum by (cluster, kind) (cluster:railscope_finding:observers{fault_tier="subnet", severity="critical"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The InfiniBand subnet is managed wrongly.
          description: >-
            There are {{ $value }} reports of {{ $labels.kind }}. A node's status page, or railscope audit, has the evidence.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopesubnetfinding

      - alert: RailscopeSubnetFinding
        expr: |
          sum by (cluster, kind) (cluster:railscope_finding:observers{fault_tier="subnet", severity="warning"})
          unless on (cluster, kind) cluster:railscope_finding:observers{fault_tier="subnet", severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: The InfiniBand subnet is managed wrongly.
          description: >-
            There are {{ $value }} reports of {{ $labels.kind }}. A node's status page, or railscope audit, has the evidence.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopesubnetfinding

      # A node with less evidence sees a named fault as an unplaced one. This is 1 where each such
      # finding of a node, kind and rail has a named culprit among its own candidates.
      - record: instance:railscope_finding:explained
        expr: |
          group by (cluster, instance, kind, rail) (max_over_time(railscope_finding_candidate[1m]))
          unless on (cluster, instance, kind, rail) (
            max_over_time(railscope_finding_candidate[1m])
            unless on (cluster, instance, kind, rail, fault) (
              (
                max_over_time(railscope_finding_candidate[1m])
                and on (cluster, rail, suspect) cluster:railscope_finding:observers{kind=~"(port|leaf)_dead|rail_(isolated|down)", suspect!=""}
              ) or (
                max_over_time(railscope_finding_candidate{kind="path_lossy"}[1m])
                and on (cluster, rail, suspect) cluster:railscope_finding:observers{kind=~"(port|leaf)_lossy", suspect!=""}
              )
            )
          )

      - record: kind:railscope_finding:unplaced
        expr: |
          count by (cluster, severity, kind, rail) (
            instance:railscope_finding:uncovered{fault_tier=~"host|nic|unknown", suspect="", kind!~"mtu_differs|gid_index_differs|firmware_differs"}
            unless on (cluster, instance, kind, rail) instance:railscope_finding:explained
          )

      - alert: RailscopeFabricFinding
        expr: |
          sum by (cluster, kind, rail) (kind:railscope_finding:unplaced{severity="critical"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: There is a fault that no one node or switch is blamed for.
          description: >-
            {{ $value }} nodes report {{ $labels.kind }}{{ with $labels.rail }} on rail {{ . }}{{ end }}.
            Their status pages name the experiment that would locate it.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefabricfinding

      - alert: RailscopeFabricFinding
        expr: |
          sum by (cluster, kind, rail) (kind:railscope_finding:unplaced{severity="warning"})
          unless on (cluster, kind, rail) kind:railscope_finding:unplaced{severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: There is a fault that no one node or switch is blamed for.
          description: >-
            {{ $value }} nodes report {{ $labels.kind }}{{ with $labels.rail }} on rail {{ . }}{{ end }}.
            Their status pages name the experiment that would locate it.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefabricfinding

  - name: railscope.rails
    rules:
      - alert: RailscopeRailDown
        expr: |
          group by (cluster, nodename, rail) (rail:railscope_rail_down:group)
          # A dead leaf stands for the ports under it, but not for one that is itself the suspect.
          unless (
            group by (cluster, nodename, rail) (rail:railscope_rail_down:group)
            and on (cluster, rail) cluster:railscope_finding:observers{kind="leaf_dead"}
            unless on (cluster, nodename, rail) label_replace(
              cluster:railscope_finding:observers{kind=~"rail_down|rail_missing"}, "nodename", "$1", "suspect", "(.*)"
            )
          )
          unless on (cluster) cluster:railscope_fleet:covers
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A rail is down.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} is not ACTIVE, or its NIC is missing.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscoperaildown

      - alert: RailscopeRailFlapping
        expr: |
          max by (cluster, nodename, rail) (rail:railscope_rail_flaps:increase30m)
          unless on (cluster, nodename, rail) label_replace(suspect:railscope_fleet_finding:group{kind=~"(link_)?flapping"}, "nodename", "$1", "suspect", "(.*)")
          unless on (cluster, nodename, rail) label_replace(cluster:railscope_finding:observers{kind="link_flapping"}, "nodename", "$1", "suspect", "(.*)")
        for: 0m
        labels:
          severity: warning
        annotations:
          summary: A rail keeps losing its link.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} went down or up {{ $value | printf "%.0f" }} times in 30 minutes.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscoperailflapping

      - alert: RailscopeProbeLoss
        expr: |
          sum by (cluster) (cluster:railscope_lossy_rails:count)
          unless on (cluster) max_over_time(railscope_fleet_finding_loss_ratio[2m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: RDMA probes are being lost.
          description: >-
            On {{ $value }} rails, over 1% of probes are lost, and no finding explains it.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeprobeloss

      - alert: RailscopeErrorCountersRising
        expr: |
          max by (cluster, nodename, rail) (rail:railscope_rail_errors:increase10m)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A rail's error counters keep rising.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} counted {{ $value | printf "%.0f" }} errors in 10 minutes.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeerrorcountersrising

      - alert: RailscopeRetryCountersRising
        expr: |
          max by (cluster, nodename, rail) (rail:railscope_rail_retries:rate10m)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: RDMA operations on a rail keep being retried.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} counts {{ $value | humanize }} retries and failures a second.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscoperetrycountersrising

      - alert: RailscopeCounterSaturated
        expr: |
          max by (cluster, nodename, rail) (rail:railscope_rail_saturated:group)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A counter is stuck at its maximum.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} has a counter that can rise no further,
            so new errors there go unseen.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopecountersaturated

  - name: railscope.drift
    rules:
      # A wrong setting is often on every node, so each kind is one alert.
      - alert: RailscopeSettingsFinding
        expr: |
          count by (cluster, kind) (
            group by (cluster, kind, suspect) (
              last_over_time({
                __name__=~"railscope_finding|railscope_fleet_finding", severity!="info",
                kind=~"class_not_lossless|qos_differs|cnp_on_paused_priority|congestion_control_off|firmware_advisory|(mtu|firmware)_unexpected"
              }[2m])
            )
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: NICs are not set up as jobs need.
          description: >-
            {{ $labels.kind }} is found on {{ $value }} nodes. railscope inventory on one of them shows the settings.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopesettingsfinding

      - alert: RailscopeFirmwareDrift
        expr: |
          count by (cluster, model) (group by (cluster, model, version) (version:railscope_rail_firmware:count)) > 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: NICs of one model run different firmware.
          description: >-
            There are {{ $value }} firmware versions on rails of model {{ $labels.model }}.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefirmwaredrift

      - alert: RailscopeMTUDrift
        expr: |
          count by (cluster) (group by (cluster, value) (value:railscope_rail_mtu_bytes:count)) > 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Rails differ in their MTU.
          description: >-
            The MTU has {{ $value }} different values on rails that are up.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopemtudrift

      - alert: RailscopeGIDIndexDrift
        expr: |
          count by (cluster) (group by (cluster, value) (value:railscope_rail_gid_index:count)) > 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Rails differ in their GID index.
          description: >-
            The GID index has {{ $value }} different values on rails that are up.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopegidindexdrift

  - name: railscope.exporter
    rules:
      - alert: RailscopeInconclusive
        expr: |
          sum by (cluster) (verdict:railscope_fabric_verdict:sum{verdict="inconclusive"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Nodes have no verdict.
          description: >-
            {{ $value }} nodes cannot say whether RDMA crosses rails, so a regression there would go unseen.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeinconclusive

      - alert: RailscopeProbesStale
        expr: |
          sum by (cluster) (cluster:railscope_stale_nodes:count)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Probing has stopped.
          description: >-
            {{ $value }} exporters answer scrapes, but have not finished a round for too long.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeprobesstale

      - alert: RailscopeAuditStale
        expr: |
          max by (cluster, instance) (time() - railscope_audit_timestamp_seconds) > 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The InfiniBand audit has stopped.
          description: >-
            The last audit on {{ $labels.instance }} is {{ $value | humanizeDuration }} old, and so are its findings.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeauditstale

      # The jobs that have ever scraped Railscope, whatever they are called.
      - record: job:railscope_node_info:present
        expr: |
          group by (cluster, job) (nodename:railscope_node_info:present or last_over_time(job:railscope_node_info:present[1h]))

      - alert: RailscopeExporterGone
        expr: |
          count by (cluster) (up == 0 and on (cluster, job) job:railscope_node_info:present)
          or count by (cluster) (last_over_time(nodename:railscope_node_info:present[1h]) unless nodename:railscope_node_info:present)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Exporters are gone.
          description: >-
            {{ $value }} exporters cannot be scraped, or have left the targets within the last hour.
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeexportergone
