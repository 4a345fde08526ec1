package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/textfile"
)

// A plan is a fabric of our own, to be written as ibnetdiscover would.
type plan struct{ boxes []*chip }

type chip struct {
	name     string
	isSwitch bool
	guid     uint64
	lid      int
	wires    []*wire
}

type wire struct {
	to           *chip
	port, toPort int
	rate         string
}

func (p *plan) add(name string, isSwitch bool) *chip {
	n := len(p.boxes) + 1
	p.boxes = append(p.boxes, &chip{name: name, isSwitch: isSwitch, guid: 0xabc0000000 + 16*uint64(n), lid: 1 + (n-1)%unicastLIDs})
	return p.boxes[n-1]
}

func connect(a, b *chip) {
	next := func(c *chip) int {
		if len(c.wires) == 0 {
			return 1
		}
		return c.wires[len(c.wires)-1].port + 1
	}
	x, y := next(a), next(b)
	a.wires, b.wires = append(a.wires, &wire{b, x, y, "4xNDR"}), append(b.wires, &wire{a, y, x, "4xNDR"})
}

func (p *plan) find(name string) *chip {
	return p.boxes[slices.IndexFunc(p.boxes, func(c *chip) bool { return c.name == name })]
}

func (c *chip) unplug(w *wire) {
	c.wires = slices.DeleteFunc(c.wires, func(o *wire) bool { return o == w })
	w.to.wires = slices.DeleteFunc(w.to.wires, func(o *wire) bool { return o.port == w.toPort })
}

func (p *plan) remove(name string) {
	for c := p.find(name); len(c.wires) > 0; {
		c.unplug(c.wires[0])
	}
}

func (p *plan) move(adapter, leaf string) {
	p.remove(adapter)
	connect(p.find(adapter), p.find(leaf))
}

func (p *plan) slow(name string, k int, rate string) {
	w := p.find(name).wires[k]
	w.rate = rate
	w.to.wires[slices.IndexFunc(w.to.wires, func(o *wire) bool { return o.port == w.toPort })].rate = rate
}

// fatTree has groups of hosts hG-N, each with leaves lG-R that have an uplink a host, and spines sN.
// leafOf says which of a group's leaves an adapter is on.
func fatTree(groups, hosts, rails int, leafOf func(host, rail int) int) *plan {
	p := &plan{}
	spines := make([]*chip, max(2, groups*rails*hosts/64))
	for i := range spines {
		spines[i] = p.add(fmt.Sprint("s", i), true)
	}
	uplinks := 0
	for g := range groups {
		var leaves []*chip
		for r := range rails {
			leaves = append(leaves, p.add(fmt.Sprintf("l%d-%d", g, r), true))
		}
		for h := range hosts {
			for r := range rails {
				connect(p.add(fmt.Sprintf("h%d-%d mlx5_%d", g, h, r), false), leaves[leafOf(h, r)])
			}
		}
		for _, leaf := range leaves {
			for k := range len(leaf.wires) {
				connect(leaf, spines[uplinks%len(spines)])
				uplinks++
				if k == hosts-1 && hosts > 8 {
					uplinks += len(spines) / 64 // so that all spines hang together
				}
			}
		}
	}
	return p
}

func byRail(_, rail int) int { return rail }

func (c *chip) id(port int) string {
	if c.isSwitch {
		return fmt.Sprintf(`"S-%016x"[%d]`, c.guid, port)
	}
	return fmt.Sprintf(`"H-%016x"[%d](%x) `, c.guid-1, port, c.guid)
}

func (p *plan) plain() string {
	var b strings.Builder
	b.WriteString("#\n# Topology file: generated on Thu Jan  1 00:00:00 2026\n#\n")
	for _, c := range p.boxes {
		switch {
		case len(c.wires) == 0:
		case c.isSwitch:
			fmt.Fprintf(&b, "\nvendid=0x2c9\nswitchguid=%#x(%[1]x)\nSwitch\t64 \"S-%016[1]x\"\t\t# \"%s\" enhanced port 0 lid %d lmc 0\n", c.guid,
				c.name, c.lid)
			for _, w := range c.wires {
				fmt.Fprintf(&b, "[%d]\t%s\t\t# \"%s\" lid %d %s\n", w.port, w.to.id(w.toPort), w.to.name, w.to.lid, w.rate)
			}
		default:
			w := c.wires[0]
			fmt.Fprintf(&b, "\nvendid=0x2c9\ndevid=0x1021\nsysimgguid=%#x\ncaguid=%#[1]x\nCa\t1 \"H-%016[1]x\"\t\t# \"%s\"\n", c.guid-1, c.name)
			fmt.Fprintf(&b, "[1](%x) \t%s\t\t# lid %d lmc 0 \"%s\" lid %d %s\n", c.guid, w.to.id(w.toPort), c.lid, w.to.name, w.to.lid, w.rate)
		}
	}
	return b.String()
}

func (p *plan) ports() string {
	var b strings.Builder
	for _, c := range p.boxes {
		for _, w := range c.wires {
			fmt.Fprintf(&b, "%s %5d %2d 0x%016x %s - %s %5d %2d 0x%016x ( '%s' - '%s' )\n", c.kind(), c.lid, w.port, c.guid,
				strings.Replace(w.rate, "x", "x ", 1), w.to.kind(), w.to.lid, w.toPort, w.to.guid, c.name, w.to.name)
		}
		if c.isSwitch && len(c.wires) > 0 {
			fmt.Fprintf(&b, "SW %5d 64 0x%016x 4x ???      '%s'\n", c.lid, c.guid, c.name)
		}
	}
	return b.String()
}

// inspect audits texts, each as a file called "file".
func inspect(tb testing.TB, texts ...string) *snapshot.Audit {
	tb.Helper()
	var a Auditor
	for _, raw := range texts {
		text, err := textfile.Decode(raw)
		if err == nil {
			err = a.Add("file", text, time.Time{})
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	return a.Result()
}

// keys returns the findings of severity warning and above, and marks the others with a bracket.
func keys(a *snapshot.Audit) string {
	var all []string
	for _, f := range a.Findings {
		key := textfile.Squeeze(fmt.Sprintln(f.Kind, f.Suspect, f.Key().Rail))
		if f.Severity == "info" {
			key = "(" + key + ")"
		}
		all = append(all, key)
	}
	return strings.Join(all, ", ")
}

func (c *chip) kind() string {
	if c.isSwitch {
		return "SW"
	}
	return "CA"
}
