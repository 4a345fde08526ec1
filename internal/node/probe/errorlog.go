package probe

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"golang.org/x/time/rate"

	"github.com/railscope/railscope/classify"
)

// errorsRepeatAfter is how long an error that keeps coming stays out of the log.
const errorsRepeatAfter = 10 * time.Minute

// An errorLog writes each error once, and now and then how often it has come since.
type errorLog struct {
	logger log.Logger
	lines  *rate.Limiter

	mu   sync.Mutex
	seen map[errorKey]*errorCount
}

// An errorKey holds the innermost cause only: the rest may name one packet's address.
type errorKey struct {
	method       classify.Method
	rail         int
	doing, cause string
}

type errorCount struct {
	logged   time.Time
	repeated int
}

func newErrorLog(logger log.Logger) *errorLog {
	const perSecond, burst = 1, 64 // one fault on every rail and method fits
	return &errorLog{logger: logger, lines: rate.NewLimiter(perSecond, burst), seen: map[errorKey]*errorCount{}}
}

// note takes what was being done, and the error or nil. It reports whether there was one.
func (l *errorLog) note(method classify.Method, rail int, doing string, err error) bool {
	if err == nil {
		return false
	}
	cause := err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	if repeated, due := l.count(errorKey{method, rail, doing, cause.Error()}); due {
		_ = level.Warn(l.logger).Log("msg", "probe error", "method", method, "rail", rail, "while", doing, "err", err, "repeated", repeated)
	}
	return true
}

func (l *errorLog) count(key errorKey) (repeated int, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.seen[key]
	if c != nil && time.Since(c.logged) < errorsRepeatAfter {
		c.repeated++
		return 0, false
	}
	// One that finds no room is not remembered, and so is logged when it next comes.
	if !l.lines.Allow() {
		return 0, false
	}
	if c != nil {
		repeated = c.repeated
	}
	maps.DeleteFunc(l.seen, func(_ errorKey, old *errorCount) bool { return time.Since(old.logged) > 2*errorsRepeatAfter })
	l.seen[key] = &errorCount{logged: time.Now()}
	return repeated, true
}
