package probe

import (
	"errors"
	"io/fs"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/node/verbs"
)

// cause says what kind of obstacle an error is to a method.
func cause(method classify.Method, err error) classify.Cause {
	var limit unix.Rlimit
	limited := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && limit.Cur < 8<<20
	switch {
	case errors.Is(err, verbs.ErrNoLibrary):
		return classify.NoLibrary
	case errors.Is(err, verbs.ErrNotListed):
		return classify.NoProvider
	case errors.Is(err, verbs.ErrABI):
		return classify.WrongProvider
	case errors.Is(err, verbs.ErrNoDeviceFile):
		return classify.NoDeviceFile
	case errors.Is(err, verbs.ErrFiltered), method == classify.CM && errors.Is(err, unix.EPERM):
		return classify.DeviceFiltered
	case errors.Is(err, trace.ErrBindToDevice):
		return classify.NoBindToDevice
	case errors.Is(err, unix.EADDRINUSE):
		return classify.PortInUse
	case !method.RDMA():
		return classify.NoSocket
	case errors.Is(err, errors.ErrUnsupported):
		return classify.Unsupported
	case limited && (errors.Is(err, unix.ENOMEM) || errors.Is(err, unix.EPERM) && limit.Cur == 0):
		return classify.NoLockedMemory
	case errors.Is(err, unix.ENOMEM):
		return classify.NoResources
	case errors.Is(err, unix.EACCES), errors.Is(err, fs.ErrNotExist):
		return classify.NoAccess
	default:
		return classify.OtherCause
	}
}

// A verbsCall is something that a device can refuse while its port is open.
type verbsCall int

const (
	makingHandles verbsCall = iota
	makingQueuePairs
	connectingQueuePairs
	verbsCalls
)

// refusals remembers the calls that a device has refused since they last worked.
type refusals struct {
	mu    sync.Mutex
	calls [verbsCalls]struct {
		err         error
		first, last time.Time
	}
}

// note takes the result of a call. A full queue and a neighbour that does not answer are no refusal.
func (r *refusals) note(call verbsCall, err error) {
	if unresolved(err) || errors.Is(err, verbs.ErrBusy) || errors.Is(err, verbs.ErrBroken) ||
		errors.Is(err, unix.ENETUNREACH) || errors.Is(err, unix.EHOSTUNREACH) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &r.calls[call]
	if c.err == nil {
		c.first = time.Now()
	}
	c.err, c.last = err, time.Now()
}

func (r *refusals) pending(call verbsCall) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls[call].err != nil
}

// lasting returns a refusal that has been repeated over some time, and lately.
func (r *refusals) lasting() error {
	const repeatedFor, forgottenAfter = 4 * time.Second, 15 * time.Minute
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.calls {
		if c.err != nil && c.last.Sub(c.first) >= repeatedFor && time.Since(c.last) < forgottenAfter {
			return c.err
		}
	}
	return nil
}
