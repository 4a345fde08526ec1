package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/bandwidth"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file puts a check's slow loads into words.

func partOfLoad(p bandwidth.Part) part {
	switch {
	case p.Node != "":
		return part{tier: classify.TierHost, node: p.Node}
	case p.Port != nil:
		return portPart(p.Port)
	case p.Cable != nil || p.Switch != nil:
		return partOf(topology.Element{Switch: p.Switch, Cable: p.Cable})
	default:
		return part{tier: classify.TierSpine, unmapped: true}
	}
}

func (d *Diagnosis) slowLoads() (findings []classify.Finding) {
	const slowsALoad = 0.001 // the loss from which a connection spends its time on sending again
	loses := func(p bandwidth.Part) bool {
		own := partOfLoad(p)
		return slices.ContainsFunc(d.faults, func(f *fault) bool {
			underIt := p.Port != nil && f.part() == part{tier: classify.TierLeaf, lower: p.Port.Leaf}
			return f.Sure && f.model.symptom.Loses() && f.main.Rate >= slowsALoad && (underIt || own.includes(f.part()))
		})
	}
	for _, b := range d.loads.Bottlenecks(loses) {
		findings = append(findings, d.bottleneckFinding(b))
	}
	return findings
}

func (d *Diagnosis) bottleneckFinding(b bandwidth.Bottleneck) classify.Finding {
	best := slices.MaxFunc(b.Loads, func(x, y *bandwidth.Load) int { return cmp.Compare(x.Gbps, y.Gbps) })
	what := fmt.Sprintf("carries at most %s, where the median is %s", classify.Rate(best.Gbps), classify.Rate(best.Usual))
	switch {
	case best.Gbps == 0:
		what = "moves no data: no load through it has finished"
	case best.Gbps < d.Goal.Gbps:
		what = fmt.Sprintf("carries at most %s, where %s is expected", classify.Rate(best.Gbps), classify.Rate(d.Goal.Gbps))
	}
	var nodes []string
	for _, l := range b.Loads {
		nodes = append(nodes, l.Src.Node, l.Dst.Node)
	}
	f, candidates := classify.NewFinding(classify.KindBandwidthLow, ""), &fault{}
	f.Affected = natural.HostList(nodes)
	for _, p := range b.Candidates {
		candidates.addCandidate(partOfLoad(p))
	}
	switch {
	case b.Candidates == nil:
		f.Summary = fmt.Sprintf("%d of %d loads are slow, so no one part stands out. Each way %s.", len(b.Loads), len(d.loads.Loads), what)
		f.NextStep = "Check what all have in common: the links' speed, PCIe, the class's rate limit, and --expect.bandwidth itself."
	case candidates.named():
		p := candidates.part()
		d.blame(&f, p)
		f.Summary = fmt.Sprintf("%s %s. The other parts of its loads have been fast elsewhere.%s", p.subject(), what, p.ends())
	default:
		f.Candidates = candidates.ids()
		f.Summary = fmt.Sprintf("The way from rail %d of %s to rail %d of %s %s.",
			best.Src.Rail, best.Src.Node, best.Dst.Rail, best.Dst.Node, what)
		f.NextStep = "Check again with more nodes: the part that stays slow with every partner has the fault. Check that no job was running."
		if !slices.ContainsFunc(b.Loads, func(l *bandwidth.Load) bool { return l.Src.Rail != best.Src.Rail && l.Dst.Rail != best.Src.Rail }) {
			f.Rail = new(best.Src.Rail)
		}
	}
	return f
}
