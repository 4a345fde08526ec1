# Alerts, which must see the whole cluster. They work with or without a cluster label, and read
# only findings, up, the audit's time, the fleet's metrics and what railscope.rules.yml records.
#
# Each has the annotations kind, part, affected, next_step, page_url and runbook_url. Those that can
# change while it fires are looked up, as a label would make a new alert. One about a single node has nodename.
#
# One failed scrape, at one a minute, resolves no alert. That takes keep_firing_for, or a range of 150s:
# in Prometheus 3 a range leaves out its start, so [2m] may then hold no sample.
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
          kind: regression
          part: the fabric between rails
          affected: '{{ $value | humanizePercentage }} of the nodes'
          next_step: Hold jobs that cross rails, or set NCCL_CROSS_NIC=0. Then read the findings on the page.
          page_url: &any_page >-
            {{ with query (printf `railscope_fleet_nodes_read{cluster=%q}` $labels.cluster)
            }}http://{{ sortByLabel "instance" . | first | label "instance" | reReplaceAll "^([^:]+)$" "${1}:14792" }}/{{ else }}{{ with
            query (printf `instance:railscope_node_info:known{cluster=%q}` $labels.cluster)
            }}http://{{ sortByLabel "instance" . | first | label "instance" | reReplaceAll "^([^:]+)$" "${1}:14791" }}/{{ end }}{{ end }}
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
          kind: regression
          part: the fabric between rails
          affected: '{{ $value | humanizePercentage }} of the nodes'
          next_step: Hold jobs that cross rails, or set NCCL_CROSS_NIC=0. Then read the findings on the page.
          page_url: *any_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefabricregression

  - name: railscope.findings
    rules:
      # 1 while a fleet has a result, and has read as many nodes as are scraped. Its alerts then take
      # the place of the nodes'. The range rides out a restart, and a fault that is being placed.
      - record: cluster:railscope_fleet:covers
        expr: |
          group by (cluster) (max_over_time(railscope_fleet_health{health!="unknown"}[150s]) == 1)
          unless (
            max by (cluster) (max_over_time(railscope_fleet_nodes_read[150s]))
            < count by (cluster) (group by (cluster, nodename) (nodename:railscope_node_info:present))
          )

      # The fleet's findings, without those that have an alert of their own.
      - record: suspect:railscope_fleet_finding:group
        expr: |
          group by (cluster, kind, severity, fault_tier, suspect, rail) (
            railscope_fleet_finding{
              severity!="info", fault_tier!="subnet", kind!~"node_unreachable|firmware_differs|mtu_differs|gid_index_differs",
              kind!~"class_not_lossless|qos_differs|cnp_on_paused_priority|congestion_control_off|firmware_advisory|(mtu|firmware)_unexpected"
            }
            unless railscope_fleet_finding{kind="counter_saturated", fault_tier="nic"}
            unless (
              railscope_fleet_finding{kind=~"no_route|wrong_egress|roce_filtered|class_dropped|reach_lost"}
              and on (cluster) cluster:railscope_regression:ratio > 0.5
            )
          )

      - alert: RailscopeFleetFinding
        expr: |
          label_replace(suspect:railscope_fleet_finding:group{severity="critical", fault_tier=~"host|nic"}, "nodename", "$1", "suspect", "([^\\[, ]+)")
          or suspect:railscope_fleet_finding:group{severity="critical", fault_tier!~"host|nic"}
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations: &fleet_finding
          summary: The fleet has found a fault.
          description: >-
            {{ $labels.kind }}{{ with $labels.suspect }} at {{ . }}{{ end }}{{ with $labels.rail }}, rail {{ . }}{{ end }}.
            The fleet's page gives the evidence.
          kind: '{{ $labels.kind }}'
          part: >-
            {{ or $labels.suspect "one of several candidates" }}{{ with $labels.rail }} rail {{ . }}{{ end }}{{
            range query (printf `topk(1, last_over_time(railscope_fleet_finding_info{cluster=%q, kind=%q, suspect=%q, rail=%q, ends!=""}[5m]))`
            $labels.cluster $labels.kind $labels.suspect $labels.rail) }} ({{ .Labels.ends }}){{ end }}
          affected: >-
            {{ range query (printf `topk(1, last_over_time(railscope_fleet_finding_info{cluster=%q, kind=%q, suspect=%q, rail=%q}[5m]))`
            $labels.cluster $labels.kind $labels.suspect $labels.rail) }}{{ .Labels.affected }}{{ end }}
          next_step: >-
            {{ range query (printf `topk(1, last_over_time(railscope_fleet_finding_info{cluster=%q, kind=%q, suspect=%q, rail=%q}[5m]))`
            $labels.cluster $labels.kind $labels.suspect $labels.rail)
            }}{{ .Labels.next_step }}{{ else }}Run railscope explain {{ $labels.kind }}.{{ end }}
          page_url: *any_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefleetfinding

      - alert: RailscopeFleetFinding
        expr: |
          label_replace(suspect:railscope_fleet_finding:group{severity="warning", fault_tier=~"host|nic"}, "nodename", "$1", "suspect", "([^\\[, ]+)")
          or suspect:railscope_fleet_finding:group{severity="warning", fault_tier!~"host|nic"}
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations: *fleet_finding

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
          kind: fleet_gone
          part: railscope fleet --serve
          affected: all nodes
          next_step: Check that the service runs, and that its list of peers has every node.
          page_url: *any_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefleetgone

      # The findings of nodes and audits that no fleet speaks for. They are kept for longer after a failed scrape.
      # A fleet speaks for an audit while it follows new captures.
      - record: instance:railscope_finding:uncovered
        expr: |
          (
            max_over_time(railscope_finding{severity!="info"}[70s])
            or (max_over_time(railscope_finding{severity!="info"}[150s]) and on (cluster, job, instance) up == 0)
          )
          unless (
            max_over_time(railscope_finding{fault_tier!="subnet"}[150s]) and on (cluster) cluster:railscope_fleet:covers
            unless on (cluster, instance) last_over_time(railscope_audit_timestamp_seconds[150s])
          )
          unless (
            max_over_time(railscope_finding{fault_tier!="subnet"}[150s]) and on (cluster) cluster:railscope_fleet:covers
            and on (cluster) (time() - last_over_time(railscope_fleet_capture_timestamp_seconds[150s]) < 600)
          )

      # How many nodes report each finding.
      - record: cluster:railscope_finding:observers
        expr: |
          count by (cluster, kind, severity, fault_tier, suspect, rail) (instance:railscope_finding:uncovered)
          or group by (cluster, kind, severity, fault_tier, suspect, rail) (
            max_over_time(railscope_fleet_finding{fault_tier="subnet", severity!="info"}[70s])
          )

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
          label_replace(sum by (cluster, suspect, rail) (suspect:railscope_finding:observers{severity="critical"}), "nodename", "$1", "suspect", "(.*)")
        for: 1m
        labels:
          severity: critical
        annotations: &node_finding
          summary: A node, or one of its NICs, is at fault.
          description: >-
            {{ $labels.suspect }} has a fault{{ with $labels.rail }} on rail {{ . }}{{ end }}. Its page gives the evidence.
          kind: >-
            {{ range $i, $s := query (printf `group by (kind) (cluster:railscope_finding:observers{cluster=%q, suspect=%q, rail=%q})`
            $labels.cluster $labels.suspect $labels.rail) | sortByLabel "kind" }}{{ if $i }}, {{ end }}{{ $s.Labels.kind }}{{ end }}
          part: '{{ $labels.suspect }}{{ with $labels.rail }} rail {{ . }}{{ end }}'
          affected: &node '{{ $labels.nodename }}'
          next_step: >-
            {{ range
            query (printf `group by (next_step) (railscope_finding_kind_info and on (cluster, kind) cluster:railscope_finding:observers{cluster=%q, suspect=%q, rail=%q})`
            $labels.cluster $labels.suspect $labels.rail) }}{{ .Labels.next_step }} {{ else }}Read the page of that node.{{ end }}
          page_url: &node_page >-
            {{ with query (printf `instance:railscope_node_info:known{cluster=%q, nodename=~%q}`
            $labels.cluster (or $labels.nodename ".+"))
            }}http://{{ sortByLabel "instance" . | first | label "instance" | reReplaceAll "^([^:]+)$" "${1}:14791" }}/{{ end }}
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopenodefinding

      - alert: RailscopeNodeFinding
        expr: |
          label_replace(sum by (cluster, suspect, rail) (suspect:railscope_finding:observers{severity="warning"}), "nodename", "$1", "suspect", "(.*)")
          unless on (cluster, suspect, rail) suspect:railscope_finding:observers{severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations: *node_finding

      - alert: RailscopeLeafFinding
        expr: |
          sum by (cluster, kind, rail) (cluster:railscope_finding:observers{fault_tier="leaf", severity="critical"})
        for: 1m
        labels:
          severity: critical
        annotations: &leaf_finding
          summary: A leaf switch is at fault.
          description: >-
            {{ $value }} nodes report {{ $labels.kind }}{{ with $labels.rail }} on rail {{ . }}{{ end }}.
          kind: '{{ $labels.kind }}'
          part: >-
            {{ range $i, $s :=
            query (printf `topk(8, group by (suspect) (cluster:railscope_finding:observers{cluster=%q, kind=%q, rail=~%q, suspect!=""}))`
            $labels.cluster $labels.kind (or $labels.rail ".*"))
            | sortByLabel "suspect" }}{{ if $i }}, {{ end }}{{ $s.Labels.suspect }}{{ else }}a leaf{{ end }}
          affected: >-
            The nodes under that leaf. Reported by {{ range $i, $s :=
            query (printf `topk(16, instance:railscope_node_info:known{cluster=%q} and on (cluster, instance) instance:railscope_finding:uncovered{kind=%q})`
            $labels.cluster $labels.kind)
            | sortByLabel "nodename" }}{{ if $i }}, {{ end }}{{ $s.Labels.nodename }}{{ else }}an audit{{ end }}{{ if gt $value 16.0 }} and others{{ end }}.
          next_step: &kind_step >-
            {{ range query (printf `topk(1, railscope_finding_kind_info{cluster=%q, kind=%q})` $labels.cluster $labels.kind)
            }}{{ .Labels.next_step }}{{ else }}Run railscope explain {{ $labels.kind }}.{{ end }}
          page_url: &reporter_page >-
            {{ with
            query (printf `instance:railscope_node_info:known{cluster=%q} and on (cluster, instance) instance:railscope_finding:uncovered{kind=%q}`
            $labels.cluster $labels.kind) }}http://{{ sortByLabel "instance" . | first | label "instance" | reReplaceAll "^([^:]+)$" "${1}:14791" }}/{{ end }}
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeleaffinding

      - alert: RailscopeLeafFinding
        expr: |
          sum by (cluster, kind, rail) (cluster:railscope_finding:observers{fault_tier="leaf", severity="warning"})
          unless on (cluster, kind, rail) cluster:railscope_finding:observers{fault_tier="leaf", severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations: *leaf_finding

      - alert: RailscopeSpineFinding
        expr: |
          sum by (cluster, kind) (cluster:railscope_finding:observers{fault_tier=~"link|spine|core", severity="critical"})
        for: 1m
        labels:
          severity: critical
        annotations: &spine_finding
          summary: A switch or a link above the leaves is at fault.
          description: >-
            {{ $value }} nodes report {{ $labels.kind }}.
          kind: '{{ $labels.kind }}'
          part: >-
            {{ range $i, $s :=
            query (printf `topk(8, group by (suspect) (cluster:railscope_finding:observers{cluster=%q, kind=%q, rail=~%q, suspect!=""}))`
            $labels.cluster $labels.kind (or $labels.rail ".*"))
            | sortByLabel "suspect" }}{{ if $i }}, {{ end }}{{ $s.Labels.suspect }}{{ else }}a spine{{ end }}
          affected: >-
            All nodes that send through it. Reported by {{ range $i, $s :=
            query (printf `topk(16, instance:railscope_node_info:known{cluster=%q} and on (cluster, instance) instance:railscope_finding:uncovered{kind=%q})`
            $labels.cluster $labels.kind)
            | sortByLabel "nodename" }}{{ if $i }}, {{ end }}{{ $s.Labels.nodename }}{{ else }}an audit{{ end }}{{ if gt $value 16.0 }} and others{{ end }}.
          next_step: *kind_step
          page_url: *reporter_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopespinefinding

      - alert: RailscopeSpineFinding
        expr: |
          sum by (cluster, kind) (cluster:railscope_finding:observers{fault_tier=~"link|spine|core", severity="warning"})
          unless on (cluster, kind) cluster:railscope_finding:observers{fault_tier=~"link|spine|core", severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations: *spine_finding

      - alert: RailscopeSubnetFinding
        expr: |
          sum by (cluster, kind) (cluster:railscope_finding:observers{fault_tier="subnet", severity="critical"})
        for: 1m
        labels:
          severity: critical
        annotations: &subnet_finding
          summary: The InfiniBand subnet is managed wrongly.
          description: >-
            There are {{ $value }} reports of {{ $labels.kind }}. A node's status page, or railscope audit, has the evidence.
          kind: '{{ $labels.kind }}'
          part: >-
            {{ range $i, $s :=
            query (printf `topk(8, group by (suspect) (cluster:railscope_finding:observers{cluster=%q, kind=%q, rail=~%q, suspect!=""}))`
            $labels.cluster $labels.kind (or $labels.rail ".*"))
            | sortByLabel "suspect" }}{{ if $i }}, {{ end }}{{ $s.Labels.suspect }}{{ else }}the subnet{{ end }}
          affected: >-
            Reported by {{ range $i, $s :=
            query (printf `topk(16, instance:railscope_node_info:known{cluster=%q} and on (cluster, instance) instance:railscope_finding:uncovered{kind=%q})`
            $labels.cluster $labels.kind)
            | sortByLabel "nodename" }}{{ if $i }}, {{ end }}{{ $s.Labels.nodename }}{{ else }}an audit{{ end }}{{ if gt $value 16.0 }} and others{{ end }}.
          next_step: *kind_step
          page_url: *reporter_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopesubnetfinding

      - alert: RailscopeSubnetFinding
        expr: |
          sum by (cluster, kind) (cluster:railscope_finding:observers{fault_tier="subnet", severity="warning"})
          unless on (cluster, kind) cluster:railscope_finding:observers{fault_tier="subnet", severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations: *subnet_finding

      # A node with less evidence sees a named fault as an unplaced one. This is 1 where each such
      # finding of a node, kind and rail has a named culprit among its own candidates.
      - record: instance:railscope_finding:explained
        expr: |
          group by (cluster, instance, kind, rail) (max_over_time(railscope_finding_candidate[150s]))
          unless on (cluster, instance, kind, rail) (
            max_over_time(railscope_finding_candidate[150s])
            unless on (cluster, instance, kind, rail, fault) (
              (
                max_over_time(railscope_finding_candidate[150s])
                and on (cluster, rail, suspect) cluster:railscope_finding:observers{kind=~"(port|leaf)_dead|rail_(isolated|down)", suspect!=""}
              ) or (
                max_over_time(railscope_finding_candidate{kind="path_lossy"}[150s])
                and on (cluster, rail, suspect) cluster:railscope_finding:observers{kind=~"(port|leaf)_lossy", suspect!=""}
              ) or (
                max_over_time(railscope_finding_candidate{kind="flapping"}[150s])
                and on (cluster, rail, suspect) cluster:railscope_finding:observers{kind=~"(link_)?flapping", suspect!=""}
              )
            )
          )

      - record: kind:railscope_finding:unplaced
        expr: |
          count by (cluster, severity, kind, rail) (
            instance:railscope_finding:uncovered{fault_tier=~"host|nic|unknown", suspect="", kind!~"mtu_differs|gid_index_differs|firmware_differs|reach_lost"}
            unless on (cluster, instance, kind, rail) instance:railscope_finding:explained
          )

      - alert: RailscopeFabricFinding
        expr: |
          sum by (cluster, kind, rail) (kind:railscope_finding:unplaced{severity="critical"})
        for: 1m
        labels:
          severity: critical
        annotations: &fabric_finding
          summary: There is a fault that no one node or switch is blamed for.
          description: >-
            {{ $value }} nodes report {{ $labels.kind }}{{ with $labels.rail }} on rail {{ . }}{{ end }}.
            Their status pages name the experiment that would locate it.
          kind: '{{ $labels.kind }}'
          part: 'not known{{ with $labels.rail }}, on rail {{ . }}{{ end }}'
          affected: >-
            Reported by {{ range $i, $s :=
            query (printf `topk(16, instance:railscope_node_info:known{cluster=%q} and on (cluster, instance) instance:railscope_finding:uncovered{kind=%q})`
            $labels.cluster $labels.kind)
            | sortByLabel "nodename" }}{{ if $i }}, {{ end }}{{ $s.Labels.nodename }}{{ else }}an audit{{ end }}{{ if gt $value 16.0 }} and others{{ end }}.
          next_step: *kind_step
          page_url: *reporter_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefabricfinding

      - alert: RailscopeFabricFinding
        expr: |
          sum by (cluster, kind, rail) (kind:railscope_finding:unplaced{severity="warning"})
          unless on (cluster, kind, rail) kind:railscope_finding:unplaced{severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations: *fabric_finding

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
        keep_firing_for: 90s
        labels:
          severity: critical
        annotations:
          summary: A rail is down.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} is not ACTIVE, or its NIC is missing.
          kind: rail_down
          part: &rail '{{ $labels.nodename }} rail {{ $labels.rail }}'
          affected: *node
          next_step: Drain the node. Then check the cable, the leaf port and the kernel log.
          page_url: *node_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscoperaildown

      - alert: RailscopeRailFlapping
        expr: |
          max by (cluster, nodename, rail) (rail:railscope_rail_flaps:increase30m)
          unless on (cluster, nodename, rail) label_replace(suspect:railscope_fleet_finding:group{kind=~"(link_)?flapping"}, "nodename", "$1", "suspect", "(.*)")
          unless on (cluster, nodename, rail) label_replace(cluster:railscope_finding:observers{kind="link_flapping"}, "nodename", "$1", "suspect", "(.*)")
        for: 0m
        keep_firing_for: 90s
        labels:
          severity: warning
        annotations:
          summary: A rail keeps losing its link.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} went down or up {{ $value | printf "%.0f" }} times in 30 minutes.
          kind: link_flapping
          part: *rail
          affected: *node
          next_step: Clean or replace the cable and its optics.
          page_url: *node_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscoperailflapping

      - alert: RailscopeProbeLoss
        expr: |
          sum by (cluster) (cluster:railscope_lossy_rails:count)
          unless on (cluster) max_over_time(railscope_fleet_finding_loss_ratio[150s])
        for: 15m
        keep_firing_for: 90s
        labels:
          severity: warning
        annotations:
          summary: RDMA probes are being lost.
          description: >-
            On {{ $value }} rails, over 1% of probes are lost, and no finding explains it.
          kind: probe_loss
          part: not known
          affected: '{{ $value }} rails'
          next_step: Run railscope fleet, which can place slight loss.
          page_url: *any_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeprobeloss

      - alert: RailscopeErrorCountersRising
        expr: |
          max by (cluster, nodename, rail) (rail:railscope_rail_errors:increase10m)
        for: 15m
        keep_firing_for: 90s
        labels:
          severity: warning
        annotations:
          summary: A rail's error counters keep rising.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} counted {{ $value | printf "%.0f" }} errors in 10 minutes.
          kind: error_counters_rising
          part: *rail
          affected: *node
          next_step: See which counter rises on the node dashboard. Then clean or replace the cable.
          page_url: *node_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeerrorcountersrising

      - alert: RailscopeRetryCountersRising
        expr: |
          max by (cluster, nodename, rail) (rail:railscope_rail_retries:rate10m)
        for: 15m
        keep_firing_for: 90s
        labels:
          severity: warning
        annotations:
          summary: RDMA operations on a rail keep being retried.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} counts {{ $value | humanize }} retries and failures a second.
          kind: retry_counters_rising
          part: *rail
          affected: *node
          next_step: Run railscope fleet --for with the nodes of the job that runs there.
          page_url: *node_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscoperetrycountersrising

      - alert: RailscopeCounterSaturated
        expr: |
          max by (cluster, nodename, rail) (rail:railscope_rail_saturated:group)
        for: 15m
        keep_firing_for: 90s
        labels:
          severity: warning
        annotations:
          summary: A counter is stuck at its maximum.
          description: >-
            Rail {{ $labels.rail }} of {{ $labels.nodename }} has a counter that can rise no further,
            so new errors there go unseen.
          kind: counter_saturated
          part: *rail
          affected: *node
          next_step: Note the counter, and reset it with perfquery -R.
          page_url: *node_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopecountersaturated

  - name: railscope.drift
    rules:
      - record: suspect:railscope_settings_finding:group
        expr: |
          group by (cluster, kind, suspect) (
            last_over_time({
              __name__=~"railscope_finding|railscope_fleet_finding", severity!="info",
              kind=~"class_not_lossless|qos_differs|cnp_on_paused_priority|congestion_control_off|firmware_advisory|(mtu|firmware)_unexpected"
            }[150s])
          )

      # A wrong setting is often on every node, so each kind is one alert.
      - alert: RailscopeSettingsFinding
        expr: |
          (
            label_replace(suspect:railscope_settings_finding:group, "nodename", "$1", "suspect", "([^\\[, ]+)")
            and on (cluster, kind) count by (cluster, kind) (suspect:railscope_settings_finding:group) == 1
          )
          or on (cluster, kind) count by (cluster, kind) (suspect:railscope_settings_finding:group)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: NICs are not set up as jobs need.
          description: >-
            {{ $labels.kind }} is found on {{ $value }} nodes. railscope inventory on one of them shows the settings.
          kind: '{{ $labels.kind }}'
          part: the settings of NICs
          affected: >-
            {{ range $i, $s := query (printf `topk(16, suspect:railscope_settings_finding:group{cluster=%q, kind=%q})`
            $labels.cluster $labels.kind) | sortByLabel "suspect" }}{{ if $i }}, {{ end }}{{ $s.Labels.suspect }}{{ end }}
          next_step: *kind_step
          page_url: *node_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopesettingsfinding

      - alert: RailscopeFirmwareDrift
        expr: |
          count by (cluster, model) (group by (cluster, model, version) (version:railscope_rail_firmware:count)) > 1
        for: 30m
        keep_firing_for: 90s
        labels:
          severity: warning
        annotations:
          summary: NICs of one model run different firmware.
          description: >-
            There are {{ $value }} firmware versions on rails of model {{ $labels.model }}.
          kind: firmware_differs
          part: 'NICs of model {{ $labels.model }}'
          affected: >-
            {{ range $i, $s :=
            query (printf `topk(16, group by (suspect) ({__name__=~"railscope_finding|railscope_fleet_finding", cluster=%q, kind="firmware_differs", suspect!=""}))`
            $labels.cluster)
            | sortByLabel "suspect" }}{{ if $i }}, {{ end }}{{ $s.Labels.suspect }}{{ else }}The fleet dashboard lists them.{{ end }}
          next_step: Bring the odd NICs to the firmware of the others.
          page_url: *any_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopefirmwaredrift

      - alert: RailscopeMTUDrift
        expr: |
          count by (cluster) (group by (cluster, value) (value:railscope_rail_mtu_bytes:count)) > 1
        for: 15m
        keep_firing_for: 90s
        labels:
          severity: warning
        annotations:
          summary: Rails differ in their MTU.
          description: >-
            The MTU has {{ $value }} different values on rails that are up.
          kind: mtu_differs
          part: the MTU of rails
          affected: >-
            {{ range $i, $s :=
            query (printf `topk(16, group by (suspect) ({__name__=~"railscope_finding|railscope_fleet_finding", cluster=%q, kind="mtu_differs", suspect!=""}))`
            $labels.cluster)
            | sortByLabel "suspect" }}{{ if $i }}, {{ end }}{{ $s.Labels.suspect }}{{ else }}The fleet dashboard lists them.{{ end }}
          next_step: Give the odd rails the MTU of the others.
          page_url: *any_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopemtudrift

      - alert: RailscopeGIDIndexDrift
        expr: |
          count by (cluster) (group by (cluster, value) (value:railscope_rail_gid_index:count)) > 1
        for: 15m
        keep_firing_for: 90s
        labels:
          severity: warning
        annotations:
          summary: Rails differ in their GID index.
          description: >-
            The GID index has {{ $value }} different values on rails that are up.
          kind: gid_index_differs
          part: the GID tables
          affected: >-
            {{ range $i, $s :=
            query (printf `topk(16, group by (suspect) ({__name__=~"railscope_finding|railscope_fleet_finding", cluster=%q, kind="gid_index_differs", suspect!=""}))`
            $labels.cluster)
            | sortByLabel "suspect" }}{{ if $i }}, {{ end }}{{ $s.Labels.suspect }}{{ else }}The fleet dashboard lists them.{{ end }}
          next_step: Let jobs choose their GID, or give the odd rails the same addresses as the others.
          page_url: *any_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopegidindexdrift

  - name: railscope.exporter
    rules:
      # One alert for each node, unless over half have no verdict.
      - alert: RailscopeInconclusive
        expr: |
          (
            (group by (cluster, nodename) (nodename:railscope_node_info:present) unless nodename:railscope_fabric_verdict:reach)
            and on (cluster) sum by (cluster) (verdict:railscope_fabric_verdict:sum{verdict="inconclusive"}) > 0
              <= sum by (cluster) (verdict:railscope_fabric_verdict:sum) / 2
          )
          or on (cluster) sum by (cluster) (verdict:railscope_fabric_verdict:sum{verdict="inconclusive"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Nodes have no verdict.
          description: >-
            {{ with $labels.nodename }}{{ . }}{{ else }}{{ $value }} nodes{{ end }} cannot say whether RDMA crosses rails, so a regression there would go unseen.
          kind: inconclusive
          part: the exporter
          affected: &nodes '{{ or $labels.nodename "several nodes" }}'
          next_step: Read on the page why there is no verdict.
          page_url: *node_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeinconclusive

      - alert: RailscopeProbesStale
        expr: |
          group by (cluster, nodename) (nodename:railscope_stale:group) or on (cluster) sum by (cluster) (cluster:railscope_stale_nodes:count)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Probing has stopped.
          description: >-
            The exporter{{ with $labels.nodename }} of {{ . }}{{ end }} answers scrapes, but has not finished a round for too long.
          kind: probes_stale
          part: the exporter
          affected: *nodes
          next_step: Read its log and the kernel log, and restart it.
          page_url: *node_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeprobesstale

      - alert: RailscopeGateBlind
        expr: |
          max by (cluster, instance) (railscope_gate_working) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The health gate of a node does not work.
          description: >-
            On {{ $labels.instance }} it cannot ask the exporter or Slurm, so jobs may start there whatever the state of the rails.
          kind: gate_blind
          part: 'the gate on {{ $labels.instance }}'
          affected: '{{ $labels.instance }}'
          next_step: Run journalctl -t railscope-healthcheck there.
          page_url: *any_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopegateblind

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
          kind: audit_stale
          part: 'the audit on {{ $labels.instance }}'
          affected: the whole subnet
          next_step: Run journalctl -u railscope-audit there.
          page_url: *any_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeauditstale

      # The jobs that have ever scraped Railscope, whatever they are called.
      - record: job:railscope_node_info:present
        expr: |
          group by (cluster, job) (nodename:railscope_node_info:present or last_over_time(job:railscope_node_info:present[1h]))

      # A target that has never answered is named by its host.
      - alert: RailscopeExporterGone
        expr: |
          group by (cluster, nodename) (
            (instance:railscope_node_info:known and on (cluster, job, instance) up == 0)
            or on (cluster, job, instance) label_replace(
              up == 0 and on (cluster, job) job:railscope_node_info:present, "nodename", "$1", "instance", "(.*?)(:[0-9]+)?"
            )
            or (last_over_time(nodename:railscope_node_info:present[1h]) unless nodename:railscope_node_info:present)
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An exporter is gone.
          description: >-
            The exporter of {{ $labels.nodename }} cannot be scraped, or has left the targets within the last hour.
          kind: exporter_gone
          part: the exporter
          affected: *node
          next_step: 'Start it, or silence nodename={{ $labels.nodename }} while the node is under maintenance.'
          page_url: *node_page
          runbook_url: https://github.com/railscope/railscope/blob/main/docs/runbook.md#railscopeexportergone
