package locate

// These are all of the model's parameters. docs/model.md has the formulas that they stand in.
// Scores are natural logarithms of odds.
const (
	// faultOdds is the prior against a fault, beyond one in as many as there are parts. A fleet has at least fewestParts,
	// however few are read.
	faultOdds   = 7
	fewestParts = 1000
	// endOdds is the prior against a fault having ended, so a fault ends once about that many losses have failed to come.
	endOdds = 9
	// fadingOdds are those from which it is said that it may have: about 20 to one. They are two stray losses below endOdds.
	fadingOdds = 3
	// unusualOdds is the prior against the map being wrong: that a link hides several cables, or that traces take other paths than probes.
	unusualOdds = 12
	// MisleadingOdds takes its place where it only denies a part its name: about one fabric in 20 misleads traces.
	MisleadingOdds = 3
	// NamingOdds is by how much a part must beat all other explanations to be named: about 20,000 to one.
	// A fleet is read again and again, and each reading is another chance to be wrong.
	NamingOdds = 10
	// oddsPerFlow is added to that for each flow that is explained. Among thousands, a few are dated or placed
	// wrongly, and they must not decide between parts that carry the same flows.
	oddsPerFlow = 0.02
	// misfit is the share of their score by which several lossy parts must beat one that holds them all.
	// With a rate each, they also fit what other faults have left over.
	misfit = 0.01
	// unevenness is the share that a fault must add to the score of a lossy one that it lies within.
	unevenness = 0.05
	// furtherOdds is the prior against each further part, where several are tried in the place of the one
	// that they belong to. Faults within one switch or host often have one cause.
	furtherOdds = NamingOdds + 1

	// A part's loss is a new outage where it changes slighterBy times, and the slighter loss lasts for more than tailBins.
	// Neighbours take that long to resolve again after a repair.
	slighterBy, tailBins = 10, 8

	// leastBackground and mostBackground bound the estimate of what a sound path loses.
	leastBackground, mostBackground = 1e-4, 1e-3
	// aboveBackground is how many times as much a part must lose to be faulty.
	aboveBackground = 3
	// deadRate is the loss of a dead part. It is below 1, as a probe may slip by or be dated wrongly.
	deadRate = 0.998
	// misplacedFlows is the chance that a flow is not on the path that the map gives it. It bounds what any one flow can clear.
	misplacedFlows = 1e-4
	// tolerance is taken off what each flow adds to a score. ECMP is not quite even and rates are not quite steady,
	// and over thousands of flows that would add up to a fault.
	tolerance = 0.1
)

// scannedRates returns those that the scan for change points tries. Each fault's own is fitted afterwards.
func scannedRates() byRate { return byRate{.001, .003, .01, .03, .1, .3, .6, deadRate} }

// byRate holds a number for each of the scanned rates.
type byRate [8]float64

// These bound the work, and are no part of the model.
const (
	// fewestLosses is how many probes a part must have lost to be tried.
	fewestLosses = 4
	// mostSweeps bounds the passes over all parts.
	mostSweeps = 4
	// keptSamples is the size of the cache of their rough scores.
	keptSamples = 4096
	// mostModes of a part are scored exactly, and always the first.
	mostModes = 3
	// mostRivals are scored against a fault, and mostTogether of them as one explanation.
	mostRivals, mostTogether = 48, 4
	// A rival must be able to carry fairShare of the fault's flows: a little less than one of so many would.
	fairShare = 1.0 / (mostTogether + 1)
	// roughness is the share of another's rough score that a part needs to be scored exactly against it.
	// Several parts together need jointRoughness.
	roughness, jointRoughness = 0.6, 0.8
	// A part that has nearlyAll of another's losing flows may be their whole cause.
	// One with less than narrowShare of them is clearly only one of several.
	nearlyAll, narrowShare = 0.9, 2.0 / 3
	// One that fits at less than leastRateShare of the rate has mostly other flows. It is not one of them,
	// and needs jointRoughness by itself.
	leastRateShare = 0.2
	// Rates that differ by less than alikeRates times may be one fault's.
	alikeRates = 3
	// The fit of a rate takes at most mostSteps, the last of which changes its odds by finestStep.
	mostSteps, finestStep = 12, 0.1
)
