package rendezvous

import (
	"context"
	"net"
	"slices"
	"strconv"
	"time"
)

// This file finds the leader among the member files. A host that is switched off answers
// only with a time-out, so the calls overlap.

// headStart is what each member file, and each of its addresses, gets before the next is called too.
const headStart = 100 * time.Millisecond

// A rest keeps a member file from being called again, for longer each time.
type rest struct {
	until  time.Time
	length time.Duration
}

// An answer has no address if there was none.
type answer struct {
	reply
	address string
}

// callFirst calls the first member file that answers, which is ours if none before it does.
func (m *Rendezvous) callFirst(ctx context.Context, files []memberFile) reply {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	files = slices.DeleteFunc(slices.Clone(files), func(c memberFile) bool {
		return c.compare(m.coordinator.own) >= 0 || time.Now().Before(m.resting[c.Secret].until)
	})
	answers, next := make([]chan answer, len(files)), m.next
	for i, c := range files {
		answers[i] = make(chan answer, 1)
		addresses := m.addressesOf(c)
		timer := time.AfterFunc(time.Duration(i)*headStart, func() { answers[i] <- m.callAny(ctx, addresses, c.Secret, next) })
		defer timer.Stop()
		if c.Secret == m.leader.Secret && i == 0 { // it most likely still answers, and a large cluster must not call all
			if a := <-answers[i]; a.address != "" {
				m.address = a.address
				return a.reply
			}
			answers[i] <- answer{}
		}
	}
	for i, c := range files {
		if a := <-answers[i]; a.address != "" {
			m.leader, m.address = c, a.address
			return a.reply
		}
		length := min(m.Gone, max(m.Gone/8, 2*m.resting[c.Secret].length))
		m.resting[c.Secret] = rest{time.Now().Add(length), length}
	}
	m.leader = m.coordinator.own
	return m.coordinator.answer(m.next, "")
}

func (m *Rendezvous) addressesOf(c memberFile) (addresses []string) {
	if c.Secret == m.leader.Secret {
		return []string{m.address}
	}
	for _, host := range c.Hosts {
		addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(int(c.Port))))
	}
	return addresses
}

// callAny prefers the first address that answers in their order, as the later ones may be on the rails.
func (m *Rendezvous) callAny(ctx context.Context, addresses []string, secret string, c request) answer {
	answers := make([]chan answer, len(addresses))
	for i, address := range addresses {
		answers[i] = make(chan answer, 1)
		timer := time.AfterFunc(time.Duration(i)*headStart, func() {
			state, err := m.post(ctx, address, secret, c)
			reached := ""
			if err == nil {
				reached = address
			}
			answers[i] <- answer{state, reached}
		})
		defer timer.Stop()
	}
	for _, one := range answers {
		if a := <-one; a.address != "" {
			return a
		}
	}
	return answer{}
}
