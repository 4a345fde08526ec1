package main

import (
	"fmt"

	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/formats/plan"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/textfile"
)

// records reads the operator's files on the switches and cables.
func (f *flags) records() (r snapshot.Records, err error) {
	if f.namesFile != "" {
		if r.Names, err = readNames(f.namesFile); err != nil {
			return r, fmt.Errorf("--fabric.names: %w", err)
		}
	}
	if r.Plan, err = plan.Read(f.planFiles); err != nil {
		return r, fmt.Errorf("--fabric.plan: %w", err)
	}
	return r, nil
}

func readNames(path string) ([]snapshot.SwitchName, error) {
	const maxSize = 16 << 20
	text, err := textfile.ReadFile(path, maxSize)
	if err != nil {
		return nil, err
	}
	return topology.ParseNames(text)
}
