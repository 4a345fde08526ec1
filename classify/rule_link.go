package classify

import (
	"fmt"
	"slices"
)

// docs/links.md has the source of each threshold.
const (
	flappingDrops = 3
	// A link that trains counts one burst of errors.
	risingReadings = 2
	stormShare     = 0.5
)

// linkHealth reports what the counters of this node's ports show.
func (a *analysis) linkHealth() (findings []Finding) {
	for number, r := range a.Node.Rails {
		e := r.Link
		add := func(kind Kind, words string) {
			findings = append(findings, NewFinding(kind, railName(a.Node, number)+" "+words).onNode(a.Node.Name, &number))
		}
		switch {
		case e.Drops >= flappingDrops:
			add(KindLinkFlapping, fmt.Sprintf("has lost its link %d times in 15 minutes.", e.Drops))
		case e.UncorrectedRises >= risingReadings:
			add(KindUncorrectedErrors, fmt.Sprintf("has received %d errors that FEC could not correct, in 15 minutes.", e.Uncorrected))
		}
		switch {
		case r.Stalled: // that finding gives the pauses
		case e.Paused >= stormShare:
			add(KindPauseStorm, "was paused by its leaf for "+percent(e.Paused)+" of the last minute.")
		case e.Pausing >= stormShare:
			add(KindPauseStorm, "has paused its leaf for "+percent(e.Pausing)+" of the last minute.")
		case e.Storms > 0:
			add(KindPauseStorm, fmt.Sprintf("has paused its leaf for so long that its firmware has reported a storm, %d times in 15 minutes.",
				e.Storms))
		}
		if len(e.Saturated) > 0 {
			add(KindCounterSaturated, "has counted as many errors as fit in "+list(e.Saturated, "and")+".")
		}
	}
	return findings
}

// addCounters has each finding of trouble on one of this node's ports say what that port's counters show.
func (a *analysis) addCounters() []Finding {
	for i, f := range a.found {
		own := f.Culprit != nil && f.Culprit.Node == a.Node.Name && f.Culprit.Rail != nil
		if sentence := a.Node.rail(f.rail()).Link.Sentence(); own && sentence != "" &&
			slices.Contains([]Kind{KindPortDead, KindPortLossy, KindPortStalled, KindRailDown, KindClassDropped}, f.Kind) {
			a.found[i].Summary += " " + sentence
		}
	}
	return nil
}

// advisories reports what is known against the firmware of this node's rails, and against GPUDirect RDMA on them.
func (a *analysis) advisories() (findings []Finding) {
	for _, severity := range []Severity{Critical, Warning, Info} {
		for _, f := range slices.Concat(
			a.eachRail(KindFirmwareAdvisory, func(r Rail) string {
				return known(r.FirmwareAdvisory.Severity == severity, "the firmware is "+r.Firmware+". "+r.FirmwareAdvisory.Reason)
			}),
			a.eachRail(KindGPUDirectInDoubt, func(r Rail) string {
				outlook := "cannot work"
				if severity == Info {
					outlook = "may be slow, or not work"
				}
				return known(r.GPUDirectAdvisory.Severity == severity, "GPUDirect RDMA "+outlook+". "+r.GPUDirectAdvisory.Reason)
			}),
		) {
			f.Severity = severity
			findings = append(findings, f)
		}
	}
	return findings
}
