package classify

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
		(*analysis).sharedAddresses,
		(*analysis).noSwitch,
		(*analysis).hostRouting,
		(*analysis).latentARPFlux,
		(*analysis).subnetManagement,
		(*analysis).otherSubnets,
		(*analysis).swappedRails,
		(*analysis).isolatedNodes,
		(*analysis).deadParts,
		(*analysis).droppingRouters,
		(*analysis).roceFilter,
		(*analysis).largePackets,
		(*analysis).slowParts,
		(*analysis).workingSettings,
		(*analysis).silentPeers,
		(*analysis).rewrittenClass,
		(*analysis).unexplainedCells, // it takes what is left
		(*analysis).droppedClasses,
		(*analysis).addCounters,
	}
}
