// Package firmware knows which versions of NIC firmware are bad, or too old.
package firmware

import (
	"cmp"
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

//go:embed table.csv
var builtIn string

// Table holds rules, of which the last that matches decides.
type Table []rule

type rule struct {
	// driver is the start of a driver's name, or a whole model or board.
	driver string
	// from and below are nil for an open end.
	from, below classify.Firmware
	// advisory is zero for versions that are accepted.
	advisory classify.Advisory
}

// Load returns the built-in table, extended by a site's text, which may be empty.
func Load(site string) (Table, error) {
	table, err := parse(builtIn)
	if err != nil {
		return nil, fmt.Errorf("the built-in table: %w", err)
	}
	more, err := parse(site)
	return append(table, more...), err
}

func parse(text string) (table Table, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comment, reader.FieldsPerRecord, reader.LazyQuotes = '#', -1, true
	if heading := strings.Index(strings.ToLower(text), "driver"); heading >= 0 {
		if k := strings.IndexAny(text[heading:], ",;\t"); k >= 0 {
			reader.Comma = rune(text[heading+k])
		}
	}
	var headings []string
	var noHeading error
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return table, noHeading
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		switch {
		case strings.Trim(strings.Join(record, ""), " \t`") == "":
		case headings == nil:
			for i, heading := range record {
				record[i] = strings.ToLower(strings.TrimSpace(heading))
			}
			// A title may stand above the heading.
			noHeading = cmp.Or(noHeading, fmt.Errorf("line %d is not the heading driver,from,below,severity,reason,source, and none follows",
				line))
			if !slices.ContainsFunc([]string{"driver", "from", "below", "severity"},
				func(name string) bool { return !slices.Contains(record, name) }) {
				headings, noHeading = record, nil
			}
		default:
			r, err := parseRule(headings, record)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			table = append(table, r)
		}
	}
}

func parseRule(headings, record []string) (rule, error) {
	fields := map[string]string{}
	for i, value := range record[:min(len(record), len(headings))] {
		fields[headings[i]] = sanitize.Text(strings.Join(strings.Fields(value), " "), 300)
	}
	r := rule{driver: fields["driver"], from: classify.ParseFirmware(fields["from"]), below: classify.ParseFirmware(fields["below"])}
	severity := classify.Severity(strings.ToLower(fields["severity"]))
	switch {
	case r.driver == "":
		return r, errors.New("it names no driver")
	case r.from == nil && fields["from"] != "", r.below == nil && fields["below"] != "":
		return r, errors.New("from and below must each be empty, or a version such as 28.39.1002")
	case r.from != nil && r.below != nil && !r.from.Older(r.below):
		return r, errors.New("from must be lower than below")
	case severity == "ok":
		return r, nil
	case !severity.AtLeast(classify.Info):
		return r, fmt.Errorf("the severity %q is not ok, info, warning or critical", severity)
	}
	r.advisory = classify.Advisory{
		Severity: severity, Reason: strings.TrimSuffix(cmp.Or(fields["reason"], "The site's table lists it"), ".") + ".",
	}
	if fields["source"] != "" {
		r.advisory.Reason += " Source: " + fields["source"] + "."
	}
	return r, nil
}

// Advisory returns what is known against a NIC's firmware, if anything.
func (t Table) Advisory(nic *snapshot.NIC) classify.Advisory {
	for _, r := range slices.Backward(t) {
		if !strings.HasPrefix(nic.Driver, r.driver) && nic.Model != r.driver && nic.Board != r.driver {
			continue
		}
		if version := classify.ParseFirmware(nic.Firmware); version != nil && !version.Older(r.from) &&
			(r.below == nil || version.Older(r.below)) {
			return r.advisory
		}
	}
	return classify.Advisory{}
}
