package collector

import (
	"fmt"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/internal/snapshot"
)

const maxPKeys = 8

type subnet struct{ info, lid, lmc, manager, pkey, lidChanges, managerChanges family }

func newSubnet(c *catalog) subnet {
	return subnet{
		info: c.gauge("rail_subnet_info",
			"1 for an InfiniBand rail, with its identity. The prefix is empty while the port is not ACTIVE.", "rail", "port_guid",
			"subnet_prefix"),
		lid:     c.gauge("rail_lid", "The base LID of an active port. It can change, so know a port by its GUID.", "rail"),
		lmc:     c.gauge("rail_lmc", "The LID mask count of an active port.", "rail"),
		manager: c.gauge("rail_sm_lid", "The LID of the master subnet manager that an active port names.", "rail"),
		pkey: c.gauge("rail_pkey_info", "1 for each of an active port's first 8 partitions. The membership is full or limited.",
			"rail", "pkey", "membership"),
		lidChanges:     c.counter("rail_lid_changes_total", "Times that the port was given another LID.", "rail"),
		managerChanges: c.counter("rail_sm_changes_total", "Times that the port named another master.", "rail"),
	}
}

func (c subnet) collect(s *snapshot.Status, out chan<- prometheus.Metric) bool {
	for i := range s.Rails {
		r := &s.Rails[i]
		if r.Transport != snapshot.InfiniBand || r.Unreadable {
			continue
		}
		rail := strconv.Itoa(r.Number)
		out <- c.info.of(1, rail, r.GUID, r.Prefix)
		out <- c.lidChanges.of(float64(r.Changes.LID), rail)
		out <- c.managerChanges.of(float64(r.Changes.SM), rail)
		if r.LID != 0 {
			out <- c.lid.of(float64(r.LID), rail)
			out <- c.lmc.of(float64(r.LMC), rail)
		}
		if r.SMLID != 0 {
			out <- c.manager.of(float64(r.SMLID), rail)
		}
		seen := map[[2]string]bool{}
		for _, p := range r.PKeys {
			membership := "limited"
			if p.Full {
				membership = "full"
			}
			labels := [2]string{fmt.Sprintf("0x%04x", p.Key), membership}
			if !seen[labels] && len(seen) < maxPKeys {
				seen[labels] = true
				out <- c.pkey.of(1, rail, labels[0], labels[1])
			}
		}
	}
	return true
}
