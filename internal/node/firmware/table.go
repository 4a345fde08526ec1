// Package firmware knows which versions of NIC firmware are bad, or too old.
package firmware

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/table"
	"github.com/railscope/railscope/internal/text/textfile"
)

//go:embed table.csv
var builtIn string

// Table holds rules, of which the last that matches decides.
type Table []rule

type rule struct {
	// driver is the start of a driver's name, or a whole model or board, in lower case.
	driver string
	// from and below are nil for an open end.
	from, below classify.Firmware
	// advisory is zero for versions that are accepted.
	advisory classify.Advisory
}

// Load returns the built-in table, extended by a site's text, which may be empty.
func Load(site string) (Table, error) {
	rules, err := parse(builtIn)
	if err != nil {
		return nil, fmt.Errorf("the built-in table: %w", err)
	}
	more, err := parse(site)
	return append(rules, more...), err
}

func parse(text string) (rules Table, err error) {
	rows, err := table.Read(text, []table.Column{
		{Name: "driver", Required: true}, {Name: "from", Required: true}, {Name: "below", Required: true}, {Name: "severity", Required: true},
		{Name: "reason"}, {Name: "source"},
	})
	if errors.Is(err, table.ErrNoHeading) {
		for number, line := range textfile.Lines(text) {
			if !strings.HasPrefix(line, "#") {
				return nil, fmt.Errorf("line %d is not the heading driver,from,below,severity,reason,source, and none follows", number)
			}
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, row := range rows {
		r, err := parseRule(row)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}
		rules = append(rules, r)
	}
	return rules, nil
}

func parseRule(row table.Row) (rule, error) {
	const longest = 300
	cell := func(column string) string { return sanitize.Text(row.Cell(column), longest) }
	r := rule{driver: strings.ToLower(cell("driver"))}
	r.from, r.below = classify.ParseFirmware(cell("from")), classify.ParseFirmware(cell("below"))
	severity := classify.Severity(strings.ToLower(cell("severity")))
	switch {
	case r.driver == "":
		return r, errors.New("it names no driver")
	case r.from == nil && cell("from") != "", r.below == nil && cell("below") != "":
		return r, errors.New("from and below must each be empty, or a version such as 28.39.1002")
	case r.from != nil && r.below != nil && !r.from.Older(r.below):
		return r, errors.New("from must be lower than below")
	case severity == "ok":
		return r, nil
	case !severity.AtLeast(classify.Info):
		return r, fmt.Errorf("the severity %q is not ok, info, warning or critical", severity)
	}
	r.advisory = classify.Advisory{
		Severity: severity, Reason: strings.TrimSuffix(cmp.Or(cell("reason"), "The site's table lists it"), ".") + ".",
	}
	if cell("source") != "" {
		r.advisory.Reason += " Source: " + cell("source") + "."
	}
	return r, nil
}

// Advisory returns what is known against a NIC's firmware, if anything.
func (t Table) Advisory(nic *snapshot.NIC) classify.Advisory {
	for _, r := range slices.Backward(t) {
		if !strings.HasPrefix(strings.ToLower(nic.Driver), r.driver) && !strings.EqualFold(nic.Model, r.driver) &&
			!strings.EqualFold(nic.Board, r.driver) {
			continue
		}
		if version := classify.ParseFirmware(nic.Firmware); version != nil && !version.Older(r.from) &&
			(r.below == nil || version.Older(r.below)) {
			return r.advisory
		}
	}
	return classify.Advisory{}
}
