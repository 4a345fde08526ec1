package audit

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/railscope/railscope/classify"
)

// A routing is the last time that OpenSM's log shows the subnet to have been routed.
type routing struct {
	// engine is the one that did it, and failed the first that had given up before.
	engine, failed string
}

// parseLog returns nil if a text has no such line. It keeps nothing but the names of engines.
func parseLog(s segment) (last *routing) {
	const done = " tables configured on all switches"
	if !strings.Contains(s.text, done) {
		return nil
	}
	gaveUp := regexp.MustCompile(`([a-z][\w-]{0,19}): cannot build (lid matrices|fwd tables)`)
	routed := regexp.MustCompile(`([a-z][\w-]{0,19})` + done)
	failed := ""
	for _, line := range s.lines() {
		if !strings.Contains(line, "cannot build") && !strings.Contains(line, done) {
			continue
		}
		if f := gaveUp.FindStringSubmatch(line); f != nil && failed == "" {
			failed = f[1]
		} else if f := routed.FindStringSubmatch(line); f != nil {
			last, failed = &routing{engine: f[1], failed: failed}, ""
		}
	}
	return last
}

// findings takes the options, which may be nil. A log can lack the line of the engine that gave up.
func (r *routing) findings(o *options) []classify.Finding {
	wanted := r.failed
	if wanted == "" && o != nil && len(o.engines) > 0 && r.engine == "minhop" {
		wanted = o.engine()
	}
	if wanted == "" || wanted == r.engine || o != nil && o.refused(wanted) {
		return nil
	}
	return []classify.Finding{classify.NewFinding(classify.KindRoutingFallback,
		fmt.Sprintf("OpenSM has routed the whole subnet with %s, in the place of %s.", r.engine, wanted))}
}
