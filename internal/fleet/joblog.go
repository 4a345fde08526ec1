package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/formats/joblog"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file says what the errors in a job's log have in common.

// A failure is an error with its places.
type failure struct {
	joblog.Error
	local, remote place
}

func (f failure) ends() [2]place { return [2]place{f.local, f.remote} }

// A JobLog is a log whose errors have been placed.
type JobLog struct {
	directory *Directory
	failures  []failure
	said      snapshot.JobLog
}

// Place finds the ends of a log's errors, and what they have in common.
func (d *Directory) Place(log *joblog.Log) *JobLog {
	const mostUnknown = 50
	j, unknown := &JobLog{directory: d}, map[string]bool{}
	for _, e := range log.Errors {
		f := failure{e, d.find(e.Local), d.find(e.Remote)}
		for i, end := range []joblog.End{e.Local, e.Remote} {
			if end.GID.IsValid() && d.places[end.GID.String()].node == "" {
				unknown[end.GID.String()] = true
			}
			if end.Host != "" && f.ends()[i].node == "" {
				unknown[end.Host] = true
			}
		}
		j.failures = append(j.failures, f)
	}
	j.said = j.judge()
	j.said.Errors, j.said.Flushes = len(log.Errors)+log.Dropped, log.Flushes
	j.said.UnknownCount = len(unknown)
	j.said.Unknown = slices.SortedFunc(maps.Keys(unknown), natural.Compare)[:min(len(unknown), mostUnknown)]
	return j
}

// Nodes returns those that the errors name.
func (j *JobLog) Nodes() (nodes []string) {
	for _, f := range j.failures {
		nodes = append(nodes, f.local.node, f.remote.node)
	}
	nodes = slices.DeleteFunc(nodes, func(node string) bool { return node == "" })
	return nodesOf([]Run{{Nodes: nodes}})
}

func (j *JobLog) with(keep func(failure) bool) []failure {
	return slices.DeleteFunc(slices.Clone(j.failures), func(f failure) bool { return !keep(f) })
}

// hostOf returns the place that an error of a host points at.
func hostOf(f failure) place {
	if f.Cause == joblog.PeerHost {
		return f.remote
	}
	return f.local
}

func (j *JobLog) judge() snapshot.JobLog {
	// cascade is the time after which ranks that give up make errors of their own.
	const cascade = 15 * time.Second
	ofHosts := j.with(func(f failure) bool { return f.Cause == joblog.OwnHost || f.Cause == joblog.PeerHost })
	broken := map[string]bool{}
	for _, f := range ofHosts {
		broken[hostOf(f).node] = hostOf(f).node != ""
	}
	// A queue pair that its own host has broken answers nobody.
	ofPaths := j.with(func(f failure) bool {
		return f.Cause == joblog.PortEvent || f.Cause == joblog.Unanswered && !broken[f.remote.node]
	})
	switch {
	case len(j.failures) == 0:
		return snapshot.JobLog{Pattern: snapshot.NoErrors, Summary: "The log has no error of the network. That is no evidence either way: " +
			"without NCCL_DEBUG=WARN, NCCL prints none, and a job can hang with none."}
	case len(ofPaths) == 0:
		return ofTheHosts(ofHosts)
	}
	said := j.inCommon(ofPaths)
	began := slices.MinFunc(ofPaths, func(a, b failure) int { return a.Time.Compare(b.Time) }).Time
	if said.Pattern == snapshot.Scattered && !began.IsZero() {
		early := j.inCommon(slices.DeleteFunc(ofPaths, func(f failure) bool { return f.Time.Sub(began) > cascade }))
		if early.Pattern != snapshot.Scattered && early.Pattern != snapshot.OnePair {
			early.Summary += " Later errors elsewhere are taken to follow from these."
			return early
		}
	}
	return said
}

func quote(failures []failure) (lines []snapshot.LogLine) {
	const few = 3
	for _, f := range failures[:min(len(failures), few)] {
		lines = append(lines, snapshot.LogLine{Number: f.Line, Host: f.Local.Host, Text: f.Text})
	}
	return lines
}

func ofTheHosts(failures []failure) snapshot.JobLog {
	var nodes []string
	for _, f := range failures {
		if node := hostOf(f).node; node != "" {
			nodes = append(nodes, node)
		}
	}
	return snapshot.JobLog{
		Pattern: snapshot.OfAHost, Lines: quote(failures),
		Summary: "The log's errors point at the host, on " + cmp.Or(natural.HostList(nodes), "nodes that are not known") +
			": at its memory, GPUDirect or software, and not at the fabric.",
		NextStep: "Read the kernel log there, and check PCIe ACS, the IOMMU and the GPU's peer memory module. " +
			"NCCL_NET_GDR_LEVEL=LOC shows whether it is GPUDirect.",
	}
}

// crosses reports whether a connection is between rails that the fabric is known not to join.
func (d *Directory) crosses(f failure) bool {
	known := d.Design.Verdict.Conclusive() && (d.Design.Verdict != classify.Planes || d.Design.Planes != nil)
	railed := f.local.node != "" && f.remote.node != "" && f.local.rail != noRail && f.remote.rail != noRail
	return known && railed && !d.Design.Carries(classify.Pair{Src: f.local.rail, Dst: f.remote.rail})
}

func (j *JobLog) inCommon(failures []failure) snapshot.JobLog {
	said := snapshot.JobLog{Pattern: snapshot.Scattered, Lines: quote(failures)}
	crossing := slices.DeleteFunc(slices.Clone(failures), func(f failure) bool { return !j.directory.crosses(f) })
	nodes := common(failures, func(p place) string { return p.node })
	leaves := common(failures, func(p place) string { return j.directory.leaves[p] })
	down := slices.DeleteFunc(slices.Clone(failures), func(f failure) bool { return f.Cause != joblog.PortEvent })
	switch {
	case 2*len(crossing) > len(failures):
		said.Pattern, said.Decides, said.Lines = snapshot.AcrossRails, true, quote(crossing)
		said.Summary = fmt.Sprintf("The connections that failed cross rails, as from %s to %s, and this fabric is %s and does not carry them. "+
			"That is a wrong setting of the job, unless the fabric should be a full mesh.",
			crossing[0].local, crossing[0].remote, j.directory.Design.Verdict)
		said.NextStep = "Set NCCL_CROSS_NIC=0, and give NCCL_IB_HCA the same order on every node."
	case len(down) > 0 && slices.Equal(common(down, func(p place) string { return p.node }), nodes) && len(nodes) == 1:
		ofOneNode(&said, nodes[0], failures)
	case len(nodes) == 2:
		said.Pattern, said.NextStep = snapshot.OnePair, "Run railscope check on those two nodes and a few others."
		said.Summary = fmt.Sprintf("The errors are all between %s and %s. One pair names neither end.", nodes[0], nodes[1])
	case len(nodes) == 1 && len(othersOf(nodes[0], failures)) > 1:
		ofOneNode(&said, nodes[0], failures)
	case len(nodes) == 0 && len(leaves) == 1:
		const enough = 3 // two pairs may be two bad ports
		said.Pattern, said.Part, said.Decides = snapshot.OneLeaf, leaves[0], pairsIn(failures) >= enough
		said.Summary = fmt.Sprintf("All %d connections that failed have the leaf %s in common, and no one node.", len(failures), leaves[0])
		said.NextStep = "Read that leaf's log, and the counters of its ports and uplinks."
	default:
		said.Summary = "Connections got no answer, and the log shows no one port, node or leaf that they all have. It cannot name a spine."
		said.NextStep = "Look at the findings of that time, and for a rank that ended first."
	}
	return said
}

// common returns the names that one end of every failure has.
func common(failures []failure, nameOf func(place) string) (names []string) {
	for _, end := range failures[0].ends() {
		name := nameOf(end)
		lacks := func(f failure) bool { return nameOf(f.local) != name && nameOf(f.remote) != name }
		if name != "" && !slices.Contains(names, name) && !slices.ContainsFunc(failures, lacks) {
			names = append(names, name)
		}
	}
	return names
}

func othersOf(node string, failures []failure) map[string]bool {
	others := map[string]bool{}
	for _, f := range failures {
		for _, end := range f.ends() {
			if end.node != "" && end.node != node {
				others[end.node] = true
			}
		}
	}
	return others
}

func pairsIn(failures []failure) int {
	pairs := map[[2]string]bool{}
	for _, f := range failures {
		pairs[[2]string{min(f.local.node, f.remote.node), max(f.local.node, f.remote.node)}] = true
	}
	return len(pairs)
}

const perhapsACrash = " It has reported none itself, and a rank that has crashed there looks the same."

// ofOneNode names a port if the node's own lines, or its GIDs, show just one.
func ofOneNode(said *snapshot.JobLog, node string, failures []failure) {
	rails, own, others, certain := map[int]bool{}, false, false, false
	for _, f := range failures {
		own, others = own || f.local.node == node, others || f.local.node != node || f.Cause == joblog.PortEvent
		near, far := f.local, f.remote
		if near.node != node {
			near, far = far, near
		}
		// On InfiniBand a line lacks the peer's port, which is mostly on the same rail.
		if near.rail != noRail {
			rails[near.rail], certain = true, true
		} else if far.node != "" && far.rail != noRail {
			rails[far.rail] = true
		}
	}
	culprit, part := place{node, noRail}, classify.HostPart(node)
	said.Pattern, said.NextStep = snapshot.OneNode, "Read the kernel log of "+node+", and run railscope check there."
	if len(rails) == 1 && certain {
		culprit.rail = slices.Collect(maps.Keys(rails))[0]
		part, said.Pattern = classify.PortPart(node, culprit.rail), snapshot.OnePort
		said.NextStep = "Check that port's cable, optics and leaf port, and keep the node out of jobs until then."
	}
	said.Part, said.Culprit, said.Decides = culprit.String(), &part, own
	said.Summary = fmt.Sprintf("All of the log's errors have %s in common.", culprit)
	if !own {
		said.Summary += perhapsACrash
	} else if !others {
		said.Summary += " They are all its own, so if this is the output of that node alone, give the others' too."
	}
}

// accountsFor reports whether a finding names a part at an end of a failure.
func (j *JobLog) accountsFor(f classify.Finding) bool {
	return decides(f) && f.Suspect != "" && slices.ContainsFunc(j.failures, func(one failure) bool {
		return slices.ContainsFunc([]place{one.local, one.remote}, func(end place) bool {
			sameRail := f.Rail == nil || end.rail == noRail || *f.Rail == end.rail
			return end.node == f.Suspect && sameRail || j.directory.leaves[end] == f.Suspect
		})
	})
}

// Join makes one answer of the log and of the findings on the job's nodes.
func (j *JobLog) Join(f *snapshot.Fleet) {
	said := j.said
	if k := slices.IndexFunc(f.Findings, j.accountsFor); k >= 0 && said.Pattern != snapshot.OfAHost {
		said.Summary = strings.TrimSuffix(said.Summary, perhapsACrash)
		said.Summary += fmt.Sprintf(" The finding %s at %s, below, is on their path.", f.Findings[k].Kind, f.Findings[k].Suspect)
		said.NextStep = ""
	}
	f.For.Log = &said
	switch {
	case said.Decides:
		f.For.Answer = snapshot.Yes
	case said.Pattern != snapshot.NoErrors && said.Pattern != snapshot.OfAHost:
		f.For.Answer = f.For.Answer.Or(snapshot.NotKnown)
	}
	settle(f)
}
