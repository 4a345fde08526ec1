package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func (r reading) advice() snapshot.Advice {
	var a snapshot.Advice
	switch r.Verdict {
	case classify.FullMesh:
		a.AllToAll = "All-to-all and expert-parallel jobs can pair any NIC with any other."
		a.PointToPoint = "Point-to-point transfers work between any two NICs."
	case classify.Planes:
		a.AllToAll = "All-to-all and expert-parallel jobs will hang or fail in QP set-up, unless the library pairs only NICs of one plane."
		a.PointToPoint = "Point-to-point transfers work if each connection keeps to one plane."
	case classify.RailOnly, classify.RDMARailOnly:
		a.AllToAll = "All-to-all and expert-parallel jobs will hang or fail in QP set-up, " +
			"unless the library picks the local NIC on the peer's rail. " +
			"Do not send all ranks through one NIC instead: that can deadlock them."
		a.PointToPoint = "Point-to-point and KV-cache transfers work if each connection keeps to one rail."
	default:
		a.AllToAll = "Whether all-to-all jobs work is not known."
		a.PointToPoint = "Whether point-to-point jobs work is not known."
	}
	a.Avoid = avoid(r.Findings)
	if a.Avoid != nil && r.Verdict == classify.FullMesh {
		a.AllToAll, a.PointToPoint = onceRepaired(a.AllToAll), onceRepaired(a.PointToPoint)
	}
	a.Affinity, a.Management, a.Limits = r.affinity(), r.management(), r.limits()
	switch {
	case classify.HasNoSwitch(r.Findings):
		a.AllToAll = "Jobs work between nodes that have a cable in common, if the library chooses the port by the peer's subnet."
		a.PointToPoint, a.Affinity = "Point-to-point transfers work between the two ends of each cable.", nil
		a.Settings = append(a.Settings, snapshot.Setting{Name: "NCCL_IB_SUBNET_AWARE_ROUTING", Value: "1"})
	case len(a.Affinity) > 0:
		r.settings(&a)
	}
	return a
}

// affinity pairs each rail with the same one of each peer, where RDMA has passed.
func (r reading) affinity() (pairs []snapshot.Affinity) {
	for _, p := range r.first.Evidence.Peers {
		for i, ours := range r.first.Rails {
			passes := slices.ContainsFunc(p.Matrices, func(m classify.Matrix) bool {
				return m.Method.RDMA() && m.At(i, i).Result == classify.Pass
			})
			if !passes || i >= len(p.Rails) {
				continue
			}
			pair := snapshot.Affinity{Rail: i, Device: ours.Name(), Peer: p.Name, PeerRail: i, PeerDevice: p.Rails[i].Device}
			if p.Rails[i].Address.IsValid() {
				pair.Address = p.Rails[i].Address.String()
			}
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func (r reading) settings(a *snapshot.Advice) {
	set := func(value string, names ...string) {
		for _, name := range names {
			a.Settings = append(a.Settings, snapshot.Setting{Name: name, Value: value})
		}
	}
	nodes := r.everyNode()
	// Leaving a sick NIC out on one node would shift its others to the wrong rails.
	var ports, devices []string
	for _, rail := range r.first.Rails {
		if rail.Device != "" && rail.Status != classify.Absent {
			ports, devices = append(ports, fmt.Sprintf("%s:%d", rail.Device, max(1, rail.Port))), append(devices, rail.Device)
		}
	}
	if len(ports) > 0 {
		set("="+strings.Join(ports, ","), "NCCL_IB_HCA")
		set(strings.Join(slices.Compact(devices), ","), "MORI_RDMA_DEVICES") // mori takes neither "=" nor a port
	}
	if slices.ContainsFunc(nodes, r.namesDiffer) {
		a.Notes = append(a.Notes, fmt.Sprintf("The devices have other names on some nodes: "+
			"NCCL_IB_HCA and MORI_RDMA_DEVICES are right for %s only.", r.Node))
	}
	indexes := gidIndexes(nodes)
	switch index, swept := r.working(classify.GIDIndex); {
	case swept:
		set(strconv.Itoa(index), "MORI_IB_GID_INDEX")
		a.Notes = append(a.Notes, fmt.Sprintf("Only GID index %d crosses rails. From NCCL 2.21 on, "+
			"give the network of its addresses in NCCL_IB_ADDR_RANGE. Before that, set NCCL_IB_GID_INDEX to %[1]d.", index))
	case len(indexes) == 1:
		set(strconv.Itoa(indexes[0]), "MORI_IB_GID_INDEX")
		a.Notes = append(a.Notes, fmt.Sprintf("From NCCL 2.21 on, leave NCCL_IB_GID_INDEX unset: NCCL finds the GID itself, "+
			"also after its index has moved. "+
			"Before that, set it to %d. A pod with a network of its own has other indexes than its host.", indexes[0]))
	case len(indexes) > 1:
		a.Notes = append(a.Notes, "The GID index differs between NICs, so no one value of NCCL_IB_GID_INDEX or MORI_IB_GID_INDEX is right. "+
			"Leave them unset. NCCL finds the GID itself from 2.21 on.")
	}
	if r.Verdict == classify.FullMesh {
		set("2", "NCCL_CROSS_NIC")
	} else if r.Verdict.Conclusive() {
		set("0", "NCCL_CROSS_NIC", "NCCL_PXN_DISABLE")
		a.Notes = append(a.Notes, "NCCL_CROSS_NIC binds rings and trees only, and only if all nodes use the same GPUs. From NCCL 2.12 on, "+
			"send, receive and all-to-all "+
			"keep to a rail by PXN, which needs NVLink. It is on by default: do not set NCCL_P2P_PXN_LEVEL to 0.")
	}
	for _, knob := range []struct {
		classify.Knob
		used  uint8
		names []string
	}{
		{classify.TrafficClass, r.first.TClass, []string{"NCCL_IB_TC", "MORI_RDMA_TC"}},
		{classify.ServiceLevel, r.first.SL, []string{"NCCL_IB_SL", "MORI_RDMA_SL"}},
	} {
		if value, ok := r.working(knob.Knob); ok {
			set(strconv.Itoa(value), knob.names...)
			a.Notes = append(a.Notes, fmt.Sprintf("With %s %d one cell crosses rails. If a check with it shows a full mesh, "+
				"NCCL_CROSS_NIC can be 2.", knob.Words(), value))
		} else if knob.used != 0 {
			set(strconv.Itoa(int(knob.used)), knob.names...)
		}
	}
}

// everyNode returns the facts of those that measured, and of their peers.
func (r reading) everyNode() (nodes []classify.Node) {
	for _, n := range r.run.Nodes {
		nodes = append(nodes, n.Evidence.Node)
		for _, p := range n.Evidence.Peers {
			nodes = append(nodes, p.Node)
		}
	}
	return nodes
}

func (r reading) namesDiffer(n classify.Node) bool {
	for i, rail := range n.Rails[:min(len(n.Rails), len(r.first.Rails))] {
		if ours := r.first.Rails[i].Device; ours != rail.Device && ours != "" && rail.Device != "" {
			return true
		}
	}
	return false
}

func gidIndexes(nodes []classify.Node) (indexes []int) {
	for _, n := range nodes {
		for _, rail := range n.Rails {
			if rail.GIDIndex != nil && rail.State == classify.Up && !slices.Contains(indexes, *rail.GIDIndex) {
				indexes = append(indexes, *rail.GIDIndex)
			}
		}
	}
	return indexes
}

func (r reading) management() string {
	k := slices.IndexFunc(r.first.Excluded, func(n snapshot.NIC) bool { return n.Management })
	count := map[classify.Result]int{}
	pairs := 0
	for _, n := range r.run.Nodes {
		pairs += len(n.Evidence.Peers)
		for _, result := range n.Management {
			count[result]++
		}
	}
	switch {
	case r.Source != snapshot.Railscope || pairs == 0:
		return ""
	case k < 0:
		return "No management NIC with RDMA was found, so there is none to fall back on."
	}
	nic := r.first.Excluded[k]
	if count[classify.Pass] < pairs {
		return fmt.Sprintf("The management NIC, %s, is not shown to be an RDMA mesh: of %d pairs of nodes, %d pass and %d get no echo.",
			nic.Name(), pairs, count[classify.Pass], count[classify.Fail])
	}
	text := fmt.Sprintf("The management NIC, %s, is an RDMA mesh between the nodes probed", nic.Name())
	if nic.Transport == snapshot.RoCE && nic.GIDIndex != nil {
		text += fmt.Sprintf(", with GID index %d and MTU %d", *nic.GIDIndex, nic.MTU)
	}
	one, all, how := nic.RateGbps, 0.0, "By link rate"
	for _, rail := range r.first.Rails {
		if rail.Status == classify.Up {
			all += rail.RateGbps
		}
	}
	if b := r.first.Evidence.Bandwidth; b.Management > 0 && b.Total > 0 {
		one, all, how = b.Management, b.Total, "As measured"
	}
	if one > 0 && all > 0 {
		text += fmt.Sprintf(". %s it carries %.4g Gb/s for all GPUs, against %.4g Gb/s on the rails together", how, one, all)
	}
	return text + ". It also carries storage and the scheduler, so it is for getting a job to run, not for speed."
}

// limits gives the lowest of each over all nodes.
func (r reading) limits() (lines []string) {
	var qps, entries, regions []int
	var sizes []uint64
	var memlock []int64
	for _, n := range r.run.Nodes {
		for _, rail := range n.Rails {
			if l := rail.Limits; l.QueuePairs > 0 {
				qps = append(qps, l.QueuePairs)
				entries = append(entries, l.CQEntries)
				regions = append(regions, l.Regions)
				sizes = append(sizes, l.RegionBytes)
			}
		}
		if n.Memlock != nil && *n.Memlock >= 0 {
			memlock = append(memlock, *n.Memlock)
		}
	}
	if qps != nil {
		lines = append(lines, fmt.Sprintf("Each NIC offers max_qp %d, max_cqe %d, max_mr %d and max_mr_size %s. "+
			"A larger registration fails as if memlock were too low.",
			slices.Min(qps), slices.Min(entries), slices.Min(regions), size(slices.Min(sizes))))
	}
	if memlock != nil {
		lines = append(lines, fmt.Sprintf("memlock is %s here. Jobs need it unlimited: ulimit -l unlimited.",
			size(uint64(slices.Min(memlock)))))
	} else if r.first.Memlock != nil {
		lines = append(lines, "memlock is unlimited.")
	}
	return lines
}

func size(bytes uint64) string {
	for i, unit := range []string{"B", "KiB", "MiB", "GiB", "TiB"} {
		if bytes>>(10*i) < 1024 {
			return fmt.Sprint(bytes>>(10*i), " ", unit)
		}
	}
	return "without limit"
}
