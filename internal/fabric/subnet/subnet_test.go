package subnet

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/railscope/railscope/internal/snapshot"
)

func minute(n int) time.Time { return time.Unix(int64(1e9+60*n), 0).UTC() }

// pair returns a leaf and a spine, with a cable between each two ports that are given.
func pair(name string, at int, ports ...[2]int) snapshot.Topology {
	t := snapshot.Topology{Time: minute(at), Switches: []snapshot.CapturedSwitch{{GUID: name + "1", Level: 1}, {GUID: name + "2", Level: 2}}}
	for _, p := range ports {
		ends := [2]snapshot.Socket{{GUID: name + "1", Port: p[0]}, {GUID: name + "2", Port: p[1]}}
		t.Cables = append(t.Cables, snapshot.CapturedCable{Ends: ends})
	}
	return t
}

func follow(s *State, at int, topologies ...snapshot.Topology) *State {
	return s.Follow(&snapshot.Captures{Topologies: topologies, Time: minute(at)}, minute(at))
}

func cables(s *State) (text string) {
	for _, c := range s.Cables {
		text += fmt.Sprintf("%s:%d-%d:%t ", c.Ends[0].GUID, c.Ends[0].Port, c.Ends[1].Port, c.Present())
	}
	return text
}

func TestACableThatIsMovedIsNotMissed(t *testing.T) {
	s := follow(nil, 0, pair("a", 0, [2]int{1, 1}, [2]int{2, 2}, [2]int{3, 3}))
	if got := cables(follow(s, 1, pair("a", 1, [2]int{1, 1}, [2]int{2, 9}))); got != "a1:1-1:true a1:3-3:false a1:2-9:true " {
		t.Error(got)
	}
}

func TestEachSubnetHasItsOwnCaptures(t *testing.T) {
	a := pair("a", 0, [2]int{1, 1})
	s := follow(nil, 0, a, pair("b", 0, [2]int{1, 1}, [2]int{2, 2}))
	if got := cables(follow(s, 1, a, pair("b", 1, [2]int{2, 2}))); got != "a1:1-1:true b1:1-1:false b1:2-2:true " {
		t.Error(got)
	}
}

func TestWhatIsGoneForAMonthIsForgotten(t *testing.T) {
	const later = 31 * 24 * 60
	s := follow(nil, 1, pair("a", 0, [2]int{1, 1}, [2]int{2, 2}), pair("a", 1, [2]int{1, 1}))
	if got := cables(follow(s, later, pair("a", later, [2]int{1, 1}))); got != "a1:1-1:true " {
		t.Error(got)
	}
}

// Counters that stand, are reset or are missed by a query never rise, and a state is never changed.
func TestOnlyARiseIsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, value := follow(nil, 0, pair("a", 0, [2]int{1, 1})), rapid.Uint64Range(1, 60000).Draw(t, "standing")
		for at := range 8 {
			reading := snapshot.CounterReading{Time: minute(at), Checked: 2}
			if at == 0 || rapid.Bool().Draw(t, "listed") {
				value = rapid.Uint64Range(1, value).Draw(t, "value")
				counts := snapshot.Counts{"SymbolErrorCounter": value}
				reading.Ports = []snapshot.PortCounters{{Socket: snapshot.Socket{GUID: "a1", Port: 1}, Counts: counts}}
			}
			before, _ := json.Marshal(s)
			next := s.Follow(&snapshot.Captures{Counters: []snapshot.CounterReading{reading}, Time: minute(at)}, minute(at))
			if after, _ := json.Marshal(s); string(after) != string(before) || next.Troubles() != nil {
				t.Fatalf("the troubles are %+v, and the earlier state is %s", next.Troubles(), after)
			}
			s = next
		}
	})
}

func TestErrorsOfALinkThatComesUpAreNoRise(t *testing.T) {
	var s *State
	both := [][2]int{{1, 1}, {2, 2}}
	for at, step := range []struct {
		cables, troubles int
		errors           uint64
	}{{2, 0, 1}, {1, 0, 50}, {2, 0, 100}, {2, 1, 150}} {
		counts := snapshot.PortCounters{Socket: snapshot.Socket{GUID: "a2", Port: 2}, Counts: snapshot.Counts{"PortRcvErrors": step.errors}}
		s = s.Follow(&snapshot.Captures{
			Topologies: []snapshot.Topology{pair("a", at, both[:step.cables]...)}, Time: minute(at),
			Counters: []snapshot.CounterReading{{Time: minute(at), Checked: 4, Ports: []snapshot.PortCounters{counts}}},
		}, minute(at))
		if got := s.Troubles(); len(got) != step.troubles {
			t.Errorf("minute %d has %+v", at, got)
		}
	}
}
