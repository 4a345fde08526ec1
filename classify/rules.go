package classify

import "slices"

// A rule reads the analysis, and returns what it finds. It tells the analysis which
// failing cells that accounts for.
type rule func(*analysis) []Finding

// rules lists every rule. Each may read what those before it have found.
func rules() []rule {
	return []rule{
		(*analysis).obstacles,
		(*analysis).guessedRails,
		(*analysis).railStates,
		(*analysis).stalledPorts,
		(*analysis).railOddities,
		(*analysis).drift,
		(*analysis).againstOrder,
		(*analysis).degradedPCIe,
		(*analysis).losslessSettings,
		(*analysis).qosAmongRails,
		(*analysis).linkHealth,
		(*analysis).advisories,
		(*analysis).neighbourTable,
		(*analysis).peerStates,
		(*analysis).hostRouting,
		(*analysis).subnetManagement,
		(*analysis).otherSubnets,
		(*analysis).swappedRails,
		(*analysis).isolatedNodes,
		(*analysis).deadParts,
		(*analysis).lossyParts,
		(*analysis).roceFilter,
		(*analysis).largePackets,
		(*analysis).slowParts,
		(*analysis).workingSettings,
		(*analysis).narrowRails,
		(*analysis).silentPeers,
		(*analysis).rewrittenClass,
		(*analysis).unexplainedCells, // it takes what is left
		(*analysis).droppedClasses,
		(*analysis).addCounters,
	}
}

// explainedBy lists the kinds whose culprit can be the cause of a finding of this kind.
func (k Kind) explainedBy() []Kind {
	dead := []Kind{KindPortDead, KindLeafDead, KindRailIsolated, KindRailDown, KindPortStalled, KindLinkFlapping}
	return map[Kind][]Kind{
		KindPortDead:      {KindARPFlux, KindPortStalled, KindLinkFlapping},
		KindPortLossy:     {KindLinkFlapping},
		KindClassDropped:  {KindClassDropped},
		KindPathDead:      dead,
		KindPathLossy:     append([]Kind{KindPortLossy, KindLeafLossy, KindSpineDrops}, dead...),
		KindRagged:        append([]Kind{KindSpineDrops}, dead...),
		KindNothingEchoes: {KindNodeIsolated, KindRoCEFiltered},
		// One node may name the culprit where another has only candidates.
		KindSpineDrops:     {KindSpineDrops},
		KindRoCEFiltered:   {KindRoCEFiltered},
		KindLargeLost:      {KindLargeLost},
		KindSlowPath:       {KindSlowPath},
		KindRailsSwapped:   {KindRailsSwapped},
		KindRailsUnmatched: {KindRailsUnmatched},
		KindOtherSubnet:    {KindOtherSubnet},
	}[k]
}

// withoutExplained drops a finding only if a named culprit accounts for all of its
// evidence, which is what being one of its parts means.
func withoutExplained(findings []Finding) []Finding {
	var named []int
	for i, f := range findings {
		if f.Culprit != nil {
			named = append(named, i)
		}
	}
	explained := map[int]bool{}
	for i, f := range findings {
		causes := f.Kind.explainedBy()
		for _, k := range named {
			cause := &findings[k]
			if !explained[k] && slices.Contains(causes, cause.Kind) && (cause.Kind != f.Kind || f.Culprit == nil) && cause.Culprit.Within(f.Parts()) {
				cause.join(f)
				explained[i] = true
				break
			}
		}
	}
	kept := []Finding{}
	for i, f := range findings {
		if !explained[i] {
			kept = append(kept, f)
		}
	}
	return kept
}
