package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func cablesOf(r *snapshot.Result) (cables []snapshot.FleetCable) {
	for _, l := range r.Links {
		cables = append(cables, l.Cables...)
	}
	return cables
}

// cableTable returns a row for each cable between switches, under a row of headings. Those of its ends are a plan's.
func cableTable(r *snapshot.Result) [][]string {
	rows := [][]string{{
		"a_device", "a_port", "z_device", "z_port", "result", "findings", "probes", "lost", "loss_bound", "bandwidth_gbps",
		"a_address", "z_address", "a_rack", "z_rack", "label",
	}}
	for _, c := range cablesOf(r) {
		a, z := c.Ends[0], c.Ends[1]
		rows = append(rows, []string{
			cmp.Or(a.Name, a.Switch), a.Port, cmp.Or(z.Name, z.Switch), z.Port, string(c.Result), kinds(c.Findings),
			strconv.Itoa(c.Probes.Sent()), strconv.Itoa(c.Probes.Lost()), lossBound(c.Probes), gigabits(c.Gbps),
			address(a.Address), address(z.Address), a.Rack, z.Rack, c.Label,
		})
	}
	return rows
}

// CablesCSV returns the table of cables.
func CablesCSV(r *snapshot.Result) string { return csvOf(cableTable(r)) }

// cableRows is the table for a page, or nil.
func cableRows(r *snapshot.Result) (rows [][]string) {
	for _, c := range cablesOf(r) {
		if rows == nil {
			rows = [][]string{{"From", "To", "Label", resultColumn, "Findings", "Probes", "Lost", "Loses at most", "Bandwidth"}}
		}
		bound, rate := "", ""
		if c.Probes.Sent() > 0 {
			bound = percent(c.Probes.Bound())
		}
		if c.Gbps > 0 {
			rate = classify.Rate(c.Gbps)
		}
		rows = append(rows, []string{
			c.Ends[0].String(), c.Ends[1].String(), c.Label, string(c.Result), kinds(c.Findings),
			strconv.Itoa(c.Probes.Sent()), strconv.Itoa(c.Probes.Lost()), bound, rate,
		})
	}
	return withoutEmptyColumns(rows)
}

func cableCase(c snapshot.FleetCable) junitCase {
	one := caseOf(cmp.Or(c.Ends[0].Name, c.Ends[0].Switch), fmt.Sprintf("cable from %s to %s", c.Ends[0], c.Ends[1]), c.Result, c.Findings)
	one.Out = measurement(c.Probes, c.Gbps)
	return one
}

func measurement(probes snapshot.Losses, gbps float64) string {
	text := fmt.Sprintf("probes=%d lost=%d loss_bound=%s", probes.Sent(), probes.Lost(), lossBound(probes))
	if gbps > 0 {
		text += " bandwidth_gbps=" + gigabits(gbps)
	}
	return text
}

func kinds(all []classify.Kind) string { return strings.Trim(fmt.Sprint(all), "[]") }

func lossBound(probes snapshot.Losses) string {
	if probes.Sent() == 0 {
		return ""
	}
	return strconv.FormatFloat(probes.Bound(), 'g', 2, 64)
}

func gigabits(gbps float64) string {
	if gbps <= 0 {
		return ""
	}
	return strconv.FormatFloat(gbps, 'g', 4, 64)
}
