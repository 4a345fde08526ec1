package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// A questionList collects open questions, each once.
type questionList []snapshot.Question

func (d *questionList) ask(question, experiment string) {
	if q := (snapshot.Question{Question: question, Experiment: experiment}); !slices.Contains(*d, q) {
		*d = append(*d, q)
	}
}

// questions lists what the run does not settle.
func (r reading) questions() []snapshot.Question {
	d := questionList(slices.Clone(r.run.Gaps))
	r.askAboutTheRun(&d)
	r.askAboutMethods(&d)
	r.askAboutSweeps(&d)
	for _, f := range r.Findings {
		if f.Tier == classify.TierUnknown && f.Kind != classify.KindSettingCrosses {
			d.ask("What is at fault? "+f.Summary, f.NextStep)
		}
	}
	if r.Verdict.Below(classify.FullMesh) && r.Topology.SpineTier != classify.Shared && r.routed() {
		d.ask("Do the rails hang from the same spines? If so, a change of policy could join them; if not, nothing on the hosts can.",
			"Ask the network operator whether one spine has links to the leaves of two rails.")
	}
	for i := range d {
		if !r.Time.IsZero() {
			d[i].Date = r.Time.UTC().Format(time.DateOnly)
		}
	}
	return d
}

func (r reading) routed() bool {
	return !slices.ContainsFunc(r.Rails, func(rail snapshot.Rail) bool { return rail.Transport == snapshot.InfiniBand })
}

func (r reading) askAboutTheRun(d *questionList) {
	switch {
	case len(r.run.Missing) > 0:
		d.ask("These nodes came, and gave no result: "+some(r.run.Missing)+".", "Run the check again, and read those nodes' standard error.")
	case r.run.Absent > 0:
		d.ask(fmt.Sprintf("%d of %d nodes did not come.", r.run.Absent, r.run.Absent+len(r.run.Nodes)),
			"See why the check did not start on them, and run it again.")
	case r.Partial && r.Source == snapshot.Railscope:
		d.ask("The run was interrupted, so it holds only what had been measured by then.", "Run the check again, to its end.")
	}
	const fleet = "railscope fleet with the same --peer reads what all of the exporters have measured, from any machine."
	if len(r.Rails) == 0 && r.Source == snapshot.Railscope {
		d.ask("This machine has no rails, so a check from here measures nothing.", fleet)
	} else if len(r.run.NotProbed) > 0 && r.run.Absent == 0 {
		d.ask("A check probes only --peer.count of the listed nodes, and says nothing of the others.", fleet)
	}
	var silent []string
	for _, n := range r.Nodes {
		if !n.Verdict.Conclusive() {
			silent = append(silent, n.Name)
		}
	}
	if r.Verdict.Conclusive() && silent != nil {
		d.ask("The verdict does not cover "+some(silent)+", which reached none.", "Run railscope inventory there, then check again.")
	}
	if rdma := func(rail snapshot.Rail) bool { return rail.Transport != snapshot.IPOnly }; len(r.Rails) > 0 &&
		!slices.ContainsFunc(r.Rails, rdma) {
		d.ask("The rails are plain interfaces, so only IP was measured.", "Name RDMA devices in --rail.devices, or leave it out.")
	}
}

func (r reading) askAboutMethods(d *questionList) {
	if slices.ContainsFunc(r.Matrices, func(m snapshot.Matrix) bool { return m.Spot }) && r.Verdict.Conclusive() {
		d.ask("The verdict rests on one cross-rail RDMA cell and one control. The other cells, and the destination rail's own control, "+
			"were not measured.",
			"Run railscope check, which measures every cell with its controls.")
	} else if r.Verdict.Conclusive() && !r.Confirmed {
		d.ask("Only one RDMA method shows this verdict, so it may be that method's doing.",
			"Run railscope check with its default methods, which are three.")
	}
	for _, n := range r.run.Nodes {
		if why, skipped := n.Skipped[classify.CM]; skipped {
			d.ask("Would RDMA CM give the same result? It did not run: "+sanitize.Text(why, 200)+".",
				"Load rdma_ucm and open /dev/infiniband/rdma_cm to this user, on both nodes.")
		}
		if why, skipped := n.Skipped[classify.ICMP]; skipped {
			d.ask("Does ping behave as UDP does? It did not run: "+sanitize.Text(why, 200)+".",
				"Run ping -I INTERFACE from one rail to a peer's address on another.")
		}
	}
	works := map[[3]string]bool{}
	for _, m := range r.Matrices {
		passed, uncontrolled := false, false
		for at, c := range m.All {
			passed, uncontrolled = passed || c.Result == classify.Pass, uncontrolled || c.Reason == classify.NoControl && !at.Cross()
		}
		// Where the first method of its layer passes nothing either, this one had no chance.
		first := classify.UDP
		if m.Method.RDMA() {
			first = classify.UD
		}
		works[[3]string{m.Node, m.Peer, string(m.Method)}] = passed
		if !passed && uncontrolled && works[[3]string{m.Node, m.Peer, string(first)}] && r.Source == snapshot.Railscope {
			tool := cmp.Or(map[classify.Method]string{classify.CM: "rping", classify.ICMP: "ping -I"}[m.Method], "ibv_rc_pingpong")
			d.ask(fmt.Sprintf("Why does %s fail on the same rail? With no control, it is set aside.", m.Method),
				"Run "+tool+" between the two nodes on one rail.")
		}
	}
}

func (r reading) askAboutSweeps(d *questionList) {
	for _, s := range r.Sweeps {
		var hints []string
		for _, t := range s.Trials {
			if t.Cross == classify.Pass {
				hints = append(hints, fmt.Sprint(t.Value))
			}
		}
		switch name := s.Knob.Words(); {
		case !r.Verdict.Below(classify.FullMesh):
		case s.Outcome == classify.Works:
			d.ask(fmt.Sprintf("Does every cell cross rails with %s %s? One does.", name, hints[0]),
				"Run the check again with "+flagFor(s.Knob, hints[0])+".")
		case s.Outcome == classify.NoEvidence && hints != nil:
			d.ask(fmt.Sprintf("Does the %s matter? Its sweep has no control, but reports success with %s.", name, some(hints)),
				"Run railscope check with "+flagFor(s.Knob, hints[0])+".")
		case s.Outcome == classify.NoEvidence:
			d.ask(fmt.Sprintf("Does the %s matter? Its sweep has no passing same-rail control.", name),
				"Run railscope check, which puts a control beside every value.")
		}
	}
	onHost := slices.ContainsFunc(r.Findings, func(f classify.Finding) bool {
		return f.Kind == classify.KindNoRoute || f.Kind == classify.KindWrongEgress
	})
	switch {
	case !r.Verdict.Below(classify.FullMesh):
	case onHost:
		d.ask("Would the switches carry RDMA across rails? The hosts' own routes stop it first.",
			"Add the routes that the finding names on two nodes, and check those again.")
	case len(r.Sweeps) == 0:
		d.ask("Would another service level, MTU, traffic class or GID index cross rails?",
			"Run railscope check with the ud method, which sweeps all four.")
	}
}

func flagFor(knob classify.Knob, value string) string {
	flags := map[classify.Knob]string{
		classify.ServiceLevel: "--probe.sl ", classify.TrafficClass: "--probe.tclass ", classify.GIDIndex: "--rail.gid-index ",
	}
	if flags[knob] == "" {
		return "the rails' MTU set for a path MTU of " + value
	}
	return flags[knob] + value
}

func some(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// askOperator lists what only the network's owner can answer.
func (r reading) askOperator() (asks []string) {
	for _, f := range r.Findings {
		if slices.Contains([]classify.Tier{classify.TierLeaf, classify.TierSpine, classify.TierCore}, f.Tier) && f.Suspect != "" {
			asks = append(asks, fmt.Sprintf("About the %s at %s: %s", f.Tier, f.Suspect, f.NextStep))
		}
	}
	if !r.Verdict.Below(classify.FullMesh) {
		return asks
	}
	if !r.routed() {
		return append(asks, "Are the rails separate InfiniBand subnets, or separate partitions, by design?")
	}
	if r.Topology.SpineTier == classify.Shared {
		asks = append(asks, "We measure one spine tier that all rails share. Is that right, "+
			"and is it then policy that keeps RDMA from crossing?")
	} else {
		asks = append(asks, "Do the rails share one spine tier, or has each its own?")
	}
	if r.Verdict == classify.RDMARailOnly {
		asks = append(asks, "Which ACL, VRF or route policy passes other IP between rails, and stops UDP 4791?")
	}
	return append(asks,
		"Is there a lossless class on the path between rails, and for which DSCP?",
		"How many uplinks has each leaf, and at what rate?",
		"Is RDMA between rails a supported configuration, and what would it take?")
}
