package probe

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/go-kit/log"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/node/verbs"
	"github.com/railscope/railscope/internal/snapshot"
)

type idleListener struct{}

func (idleListener) endpoint() snapshot.Endpoint { return snapshot.Endpoint{} }
func (idleListener) tend() bool                  { return true }
func (idleListener) obstacle() error             { return nil }
func (idleListener) close()                      {}

func TestOnlyALastingFailureAfterAChangeIsAnObstacle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var refusal error
		s := railSet[idleListener]{
			errors:   newErrorLog(log.NewNopLogger()),
			identity: func(r snapshot.Rail) string { return r.Netdev },
			open:     func(snapshot.Rail) (idleListener, error) { return idleListener{}, refusal },
		}
		for i, step := range []struct {
			after      time.Duration
			netdev     string
			refusal    error
			open, told bool
		}{
			{0, "a", unix.EADDRINUSE, false, true}, // at once, as inventory scans only once
			{11 * time.Second, "a", nil, true, false},
			{time.Second, "b", unix.EADDRINUSE, false, false},
			{time.Second, "b", nil, true, false},
			{time.Second, "c", unix.EADDRINUSE, false, false},
			{5 * time.Second, "c", unix.EADDRINUSE, false, false},
			{6 * time.Second, "c", unix.EADDRINUSE, false, true},
			{time.Second, "d", unix.EADDRINUSE, false, true},
		} {
			time.Sleep(step.after)
			refusal = step.refusal
			endpoints, obstacles := s.sync(t.Context(), []snapshot.Rail{{NIC: snapshot.NIC{Netdev: step.netdev}}})
			told := len(obstacles) == 1 && obstacles[0].Cause == classify.PortInUse
			if len(endpoints) == 1 != step.open || told != step.told {
				t.Errorf("step %d: endpoints %v, obstacles %v", i, endpoints, obstacles)
			}
		}
	})
}

func TestCauses(t *testing.T) {
	for _, c := range []struct {
		method classify.Method
		err    error
		want   classify.Cause
	}{
		{classify.UDP, errors.Join(nil, trace.ErrBindToDevice), classify.NoBindToDevice},
		{classify.UDP, unix.EACCES, classify.NoSocket},
		{classify.UD, fmt.Errorf("%w: %w", unix.EPERM, verbs.ErrFiltered), classify.DeviceFiltered},
		{classify.UD, unix.EACCES, classify.NoAccess},
		{classify.UD, verbs.ErrABI, classify.WrongProvider},
		{classify.UD, unix.EOPNOTSUPP, classify.Unsupported},
		{classify.RC, unix.EINVAL, classify.OtherCause},
	} {
		expect(t, c.err.Error(), cause(c.method, c.err), c.want)
	}
}
