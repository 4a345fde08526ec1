package probe

import (
	"bytes"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestEachErrorIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged bytes.Buffer
		l := newErrorLog(log.NewLogfmtLogger(&logged))
		lines := func() int { return strings.Count(logged.String(), "\n") }
		for peer := range 100 {
			l.note(classify.UDP, 3, "sending a probe", fmt.Errorf("send to peer %d: %w", peer, unix.ENOBUFS))
			l.note(classify.UDP, 3, "sending a probe", nil)
		}
		expect(t, "the first", logged.String(),
			`level=warn msg="probe error" method=udp rail=3 while="sending a probe" err="send to peer 0: no buffer space available" repeated=0`+"\n")
		l.note(classify.UDP, 3, "sending a probe", unix.EPERM)
		expect(t, "another cause", lines(), 2)

		time.Sleep(errorsRepeatAfter)
		l.note(classify.UDP, 3, "sending a probe", unix.ENOBUFS)
		expect(t, "the count", strings.HasSuffix(logged.String(), "repeated=99\n"), true)

		for cause := range 1000 {
			l.note(classify.UD, 0, "sending a probe", fmt.Errorf("cause %d", cause))
		}
		expect(t, "a flood of causes is cut", lines() < 100, true)
	})
}

func TestAProbeThatCannotBeSentIsLogged(t *testing.T) {
	var logged bytes.Buffer
	hub := NewHub(&fakeNetwork{}, log.NewLogfmtLogger(log.NewSyncWriter(&logged)))
	udp := NewUDP(hub, 0)
	defer udp.Close()
	rails := []snapshot.Rail{
		{Status: classify.Up, NIC: snapshot.NIC{Netdev: "lo", IfIndex: 1, Address: netip.MustParseAddr("127.0.0.1"), MTU: 1500}},
	}
	udp.Sync(t.Context(), rails)
	// The peer has no endpoint, and the kernel refuses to send to port 0.
	b := hub.NewPeer("peer").NewBatch(classify.UDP, rails, &snapshot.Advert{Rails: rails}, make([]Probe, 5))
	udp.Send(t.Context(), b)
	expect(t, "the outcome", b.Outcomes(0)[4].Reason, classify.Disturbed)
	expect(t, "the log", strings.Count(logged.String(), `while="sending a probe" err="invalid argument"`), 1)
}
