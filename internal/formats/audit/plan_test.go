package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// rows returns the fabric's cables as a cabling plan has them.
func (p *plan) rows() (rows []snapshot.PlannedCable) {
	end := func(c *chip, port int) snapshot.PlannedEnd {
		if host, adapter, isAdapter := strings.Cut(c.name, " "); isAdapter {
			return snapshot.PlannedEnd{Device: strings.ToUpper(host), Port: adapter}
		}
		return snapshot.PlannedEnd{Device: c.name, Port: fmt.Sprint(port)}
	}
	for _, c := range p.boxes {
		for _, w := range c.wires {
			if c.guid < w.to.guid {
				rows = append(rows, snapshot.PlannedCable{Ends: [2]snapshot.PlannedEnd{end(c, w.port), end(w.to, w.toPort)}})
			}
		}
	}
	return rows
}

// swap exchanges the far ends of two cables.
func swap(a *chip, first int, b *chip, second int) {
	x, y := a.wires[first], b.wires[second]
	x.to, x.toPort, y.to, y.toPort = y.to, y.toPort, x.to, x.toPort
	for w, c := range map[*wire]*chip{x: a, y: b} {
		for _, back := range w.to.wires {
			if back.port == w.toPort {
				back.to, back.toPort = c, w.port
			}
		}
	}
}

func TestACaptureIsHeldAgainstItsPlan(t *testing.T) {
	for want, change := range map[string]func(*plan){
		"": func(p *plan) { // a host is off, and the switches have no names
			for rail := range 4 {
				p.remove(fmt.Sprint("h1-2 mlx5_", rail))
			}
			for _, name := range []string{"s0", "s1", "l0-0", "l1-3"} {
				p.find(name).name = "Quantum Mellanox Technologies"
			}
		},
		"plan_differs: Swap the two: the cable from H0-1 port mlx5_2 goes to l0-2 port 2, and the cable from H0-3": func(p *plan) {
			swap(p.find("h0-1 mlx5_2"), 0, p.find("h0-3 mlx5_2"), 0)
		},
		"plan_differs: Move the cable from H0-1 port mlx5_2 to l0-2 port 2.": func(p *plan) { p.move("h0-1 mlx5_2", "l1-2") },
		"plan_differs: Swap the two: the cable from l0-0 port 5 goes to s0 port 1, and the cable from l0-1 port 6": func(p *plan) {
			swap(p.find("l0-0"), 4, p.find("l0-1"), 5)
		},
		"plan_differs: Add the cable from l0-0 port 9 to the plan":   func(p *plan) { connect(p.find("l0-0"), p.find("s0")) },
		"link_withdrawn: The cable from l0-1 port 5 to s0 port 3 is": func(p *plan) { p.find("l0-1").unplug(p.find("l0-1").wires[4]) },
		"link_withdrawn: The cable from H0-1 port mlx5_2 to l0-2":    func(p *plan) { p.remove("h0-1 mlx5_2") },
		"switch_withdrawn: The switch s1 is planned":                 func(p *plan) { p.remove("s1") },
		"switch_withdrawn: The switch l1-1 is planned":               func(p *plan) { p.remove("l1-1") },
	} {
		p := fatTree(2, 4, 4, byRail)
		auditor := Auditor{Plan: p.rows()}
		change(p)
		if err := auditor.Add("file", p.plain(), time.Time{}); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range auditor.Result().Findings {
			if f.Kind == "plan_differs" {
				got = append(got, "plan_differs: "+f.NextStep)
			} else if f.Severity != "info" {
				got = append(got, fmt.Sprintf("%s: %s", f.Kind, f.Summary))
			}
		}
		if len(got) != min(1, len(want)) || !strings.HasPrefix(strings.Join(got, ""), want) {
			t.Errorf("want %s\ngot %q", want, got)
		}
	}
}
