package probe

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// A resolver keeps us from asking, round after round, for neighbours that do not
// answer, and from making verbs calls that would block on one.
type resolver struct {
	network Network

	mu    sync.Mutex
	asked map[neighbour]attempt
}

type attempt struct {
	at   time.Time
	wait time.Duration
}

// The longest back-off still notices a repair within two default intervals.
const firstBackOff, longestBackOff = 4 * time.Second, 8 * time.Second

// backingOff reports whether an on-link neighbour has failed to answer too recently
// to be asked again. A gateway is one entry, and is always asked.
func (r *resolver) backingOff(src *snapshot.Rail, route snapshot.Route) bool {
	if !route.OnLink || r.network.Neighbour(src.IfIndex, route.NextHop) != snapshot.Unanswered {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := neighbour{src.Number, route.NextHop}
	last := r.asked[key]
	if time.Since(last.at) < last.wait {
		return true
	}
	if r.asked == nil {
		r.asked = map[neighbour]attempt{}
	}
	maps.DeleteFunc(r.asked, func(_ neighbour, a attempt) bool { return time.Since(a.at) > 4*longestBackOff })
	r.asked[key] = attempt{time.Now(), min(max(2*last.wait, firstBackOff), longestBackOff)}
	return false
}

// resolve waits briefly until the kernel knows the next hop's MAC address. Left to
// ibv_create_ah, the wait would hold a thread for a second, and on bnxt_re every
// other handle of the device too.
func (r *resolver) resolve(src *snapshot.Rail, dst netip.Addr, route snapshot.Route) bool {
	resolved := func() bool {
		return !route.NextHop.IsValid() || r.network.Neighbour(src.IfIndex, route.NextHop) == snapshot.Resolved
	}
	if resolved() || r.backingOff(src, route) {
		return resolved()
	}
	r.network.Solicit(src.Netdev, src.Address, dst)
	for pause := 2 * time.Millisecond; pause < 500*time.Millisecond && !resolved(); pause *= 2 {
		time.Sleep(pause)
	}
	return resolved()
}
