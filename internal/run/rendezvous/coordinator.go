package rendezvous

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/boundedjson"
)

// Path is the route of the leader's coordinator.
const Path = "/api/v1/meeting"

// maxResult bounds what one node hands in.
const maxResult = 32 << 20

// A request is what each process tells the leader, over and over.
type request struct {
	Name string `json:"name"`
	// ID tells two copies on one node apart.
	ID   string `json:"id"`
	Port uint16 `json:"port"`
	// Step is how many barriers the caller has reached.
	Step int `json:"step"`
	// Late is set once the caller has waited for as long as it should.
	Late bool `json:"late,omitempty"`
	// HasRoster spares the leader from sending it again.
	HasRoster bool              `json:"has_roster,omitempty"`
	Result    *snapshot.NodeRun `json:"result,omitempty"`
	// SoFar is sent once for each consultation.
	SoFar *snapshot.Evidence `json:"so_far,omitempty"`
	// Sent is by the caller's clock.
	Sent time.Time `json:"sent,omitzero"`
}

// A reply is the state of the meeting.
type reply struct {
	// Present counts the nodes so far, and Roster lists them once all have come.
	Present int      `json:"present"`
	Roster  []Member `json:"roster,omitempty"`
	// Role is set with the roster.
	Role Role `json:"role,omitempty"`
	// Step is the barrier that every living member has reached.
	Step int `json:"step"`
	// Orders is the leader's answer to a consultation.
	Orders flows.Orders `json:"orders,omitzero"`
	// Stop is set when the leader has been interrupted, and Status when the run is over.
	Stop   bool `json:"stop,omitempty"`
	Status *int `json:"status,omitempty"`
}

// Member is a node of the run, with the address of its node API.
type Member struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

// Role is a process's part in the run.
type Role string

// The roles.
const (
	Leader   Role = "leader"
	Follower Role = "follower"
	// Spare is a second copy on a node. It measures nothing, and exits as the others do.
	Spare Role = "spare"
	// Surplus is a node that came after the number was full.
	Surplus Role = "surplus"
)

// A coordinator keeps the state of the meeting. Every process has one, and the first's is used.
type coordinator struct {
	own   memberFile
	nodes int
	// gone is the silence after which a caller counts as dead.
	gone time.Duration

	mu      sync.Mutex
	callers map[string]*caller
	// members holds the caller that stands for each node, once all have come.
	members map[string]*caller
	roster  []Member
	// ownHost is where the others have reached us.
	ownHost string
	// orders holds each node's, which it gets at the barrier ordersStep.
	orders     map[string]flows.Orders
	ordersStep int
	stop       bool
	status     *int
}

type caller struct {
	request
	host string
	seen time.Time
	// told is set once it has had the exit status.
	told bool
}

func (d *coordinator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+d.own.Secret)) != 1 {
		http.Error(w, "not this meeting", http.StatusForbidden)
		return
	}
	var c request
	began := time.Now()
	if err := decode(http.MaxBytesReader(w, r.Body, maxResult), &c); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := c.vetFlows(began); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok && c.Name != d.own.Name {
		d.mu.Lock()
		d.ownHost, _, _ = net.SplitHostPort(local.String())
		d.mu.Unlock()
	}
	_ = json.NewEncoder(w).Encode(d.answer(c, host)) // the caller asks again
}

// vetFlows checks those of a result, and aligns them with the leader's clock.
func (c *request) vetFlows(received time.Time) error {
	const onTheWay = time.Second // a call's first bytes take no longer
	e := c.SoFar
	if c.Result != nil {
		c.SoFar, e = nil, c.Result.Flows
	}
	if e == nil || e.Flows == nil {
		return nil
	}
	if skew := received.Sub(c.Sent); skew.Abs() > onTheWay {
		e.Flows.Skew += skew
	}
	return nodeapi.VetEvidence(e)
}

func decode[T any](body io.Reader, into *T) error {
	content, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	return boundedjson.Unmarshal(content, into, 2*maxResult)
}

func (d *coordinator) answer(c request, host string) reply {
	d.mu.Lock()
	defer d.mu.Unlock()
	if before := d.callers[c.ID]; before == nil {
		d.callers[c.ID] = &caller{}
	} else if c.Result == nil {
		c.Result, c.SoFar = before.Result, cmp.Or(c.SoFar, before.SoFar)
	}
	*d.callers[c.ID] = caller{c, host, time.Now(), d.status != nil}
	if d.members == nil && c.ID == d.own.Secret {
		d.closeRoster()
	}
	r := reply{Present: len(d.present()), Stop: d.stop, Status: d.status}
	if d.members == nil {
		return r
	}
	switch member := d.members[c.Name]; {
	case c.ID == d.own.Secret:
		r.Role = Leader
	case member == nil:
		r.Role = Surplus
	case member.ID == c.ID:
		r.Role = Follower
	default:
		r.Role = Spare
	}
	r.Step = c.Step
	if !c.HasRoster {
		r.Roster = d.roster
	}
	for _, member := range d.members {
		if time.Since(member.seen) < d.gone {
			r.Step = min(r.Step, member.Step)
		}
	}
	if r.Step == d.ordersStep {
		r.Orders = d.orders[c.Name]
	}
	return r
}

// takeSoFar returns what the members have sent for a consultation.
func (d *coordinator) takeSoFar() (all []*snapshot.Evidence) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range d.roster {
		if c := d.members[m.Name]; c.SoFar != nil && c.SoFar.Flows != nil && c.Result == nil {
			all, c.SoFar = append(all, c.SoFar), nil
		}
	}
	return all
}

func (d *coordinator) setOrders(orders map[string]flows.Orders, step int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.orders, d.ordersStep = orders, step
}

// present returns one caller for each node that is calling now.
func (d *coordinator) present() map[string]*caller {
	if d.members != nil {
		return d.members
	}
	present := map[string]*caller{}
	for id, c := range d.callers {
		if time.Since(c.seen) < d.gone/4 && (present[c.Name] == nil || id == d.own.Secret) {
			present[c.Name] = c
		}
	}
	return present
}

// closeRoster closes the list, if it is full, or if one of several has waited long enough.
func (d *coordinator) closeRoster() {
	present := d.present()
	late := slices.ContainsFunc(slices.Collect(maps.Values(present)), func(c *caller) bool { return c.Late })
	if len(present) < d.nodes && (!late || len(present) < 2) {
		return
	}
	d.members, present[d.own.Name].host = present, d.ownHost
	for _, name := range slices.Sorted(maps.Keys(present)) {
		d.roster = append(d.roster, Member{name, net.JoinHostPort(present[name].host, strconv.Itoa(int(present[name].Port)))})
	}
}

// results returns what has been handed in, and who may still do so or never will.
func (d *coordinator) results() (results []snapshot.NodeRun, missing []string, awaited bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range d.roster {
		if c := d.members[m.Name]; c.Result != nil {
			results = append(results, *c.Result)
		} else {
			missing, awaited = append(missing, m.Name), awaited || time.Since(c.seen) < d.gone
		}
	}
	return results, missing, awaited
}

// allTold reports whether everyone who is still calling has the exit status.
func (d *coordinator) allTold() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, c := range d.callers {
		if !c.told && id != d.own.Secret && time.Since(c.seen) < d.gone/4 {
			return false
		}
	}
	return true
}
