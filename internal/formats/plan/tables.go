package plan

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/table"
)

// All tables have one row for a cable, and differ in their headings.

var errUnknownHeadings = errors.New("no line has the headings of a cabling plan, such as a_device, a_port, z_device and z_port")

// columns gives our own heading first, and then NetBox's for export and import, NDT's and the point-to-point sheet's.
func columns() []table.Column {
	all := []table.Column{{Name: "label", Also: []string{"cable label", "cable id"}}, {Name: "status", Also: []string{"state"}}}
	for _, side := range []struct{ own, netbox, ndt string }{{"a", "a", "start"}, {"z", "b", "end"}} {
		own, netbox, ndt := side.own+"_", side.netbox, side.ndt
		all = append(all,
			table.Column{Name: own + "device", Required: true, Also: []string{
				"device " + netbox, "side " + netbox + " device", "side " + netbox, ndt + "device", "fields " + ndt + "device",
				own + "node name", own + "node",
			}},
			table.Column{Name: own + "port", Required: true, Also: []string{"termination " + netbox, "side " + netbox + " name", ndt + "port"}},
			table.Column{Name: own + "rack", Also: []string{"rack " + netbox, ndt + "devicelocation"}},
			table.Column{Name: own + "address", Also: []string{own + "ip", own + "ip address"}},
			table.Column{Name: own + "type", Also: []string{"side " + netbox + " type"}},
		)
	}
	return all
}

func parseTable(read func([]table.Column) ([]table.Row, error)) (cables []snapshot.PlannedCable, err error) {
	rows, err := read(columns())
	if errors.Is(err, table.ErrNoHeading) {
		if _, err := read([]table.Column{{Name: "termination a", Required: true}}); err == nil {
			return nil, errors.New(`it has no columns "Device A" and "Device B"; in NetBox, export "All Data"`)
		}
		return nil, errUnknownHeadings
	} else if err != nil {
		return nil, err
	}
	bare := regexp.MustCompile(`(?i)^port\s+`)
	for _, row := range rows {
		more, err := cablesOf(row)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}
		for _, c := range more {
			for i, end := range c.Ends {
				// NDT writes "Port 21", and an adapter as its whole description, which starts with its host.
				c.Ends[i].Port = bare.ReplaceAllString(strings.TrimPrefix(end.Port, end.Device+" "), "")
			}
			cables = append(cables, c)
		}
	}
	return cables, nil
}

// cablesOf returns none for an empty port, a cable that is on its way out, and a line that is a note.
func cablesOf(row table.Row) (cables []snapshot.PlannedCable, err error) {
	var sides [2][]snapshot.PlannedEnd
	blank := func(column string) bool {
		return slices.Contains([]string{"", "-", "—", "n/a", "none", "null", "#n/a", "#ref!", "#div/0!", "#value!", "#name?"},
			strings.ToLower(row.Cell(column)))
	}
	if slices.Contains([]string{"decommissioning", "disabled"}, strings.ToLower(row.Cell("status"))) ||
		blank("a_device") && blank("a_port") || blank("z_device") && blank("z_port") {
		return nil, nil
	}
	for i, side := range []string{"a_", "z_"} {
		if blank(side+"device") || blank(side+"port") {
			return nil, errors.New("an end of the cable lacks its device or its port")
		}
		if sides[i], err = endsOf(row, side); err != nil {
			return nil, err
		}
	}
	if len(sides[0]) > 1 && len(sides[1]) > 1 { // NetBox lists them in no fixed order, so which goes to which is not known
		return nil, nil
	}
	for _, a := range sides[0] {
		for _, z := range sides[1] {
			cables = append(cables, snapshot.PlannedCable{Ends: [2]snapshot.PlannedEnd{a, z}, Label: row.Cell("label")})
		}
	}
	return cables, nil
}

// endsOf returns several for a breakout cable, whose ends share one cell.
func endsOf(row table.Row, side string) (ends []snapshot.PlannedEnd, err error) {
	list := func(column string) []string {
		items := strings.Split(width.Fold.String(row.Cell(side+column)), ",") // as Chinese and Japanese keyboards type them
		for i, item := range items {
			items[i] = strings.TrimSpace(item)
		}
		return items
	}
	devices, ports, kind := slices.Compact(list("device")), list("port"), strings.ToLower(row.Cell(side+"type"))
	end := snapshot.PlannedEnd{Rack: row.Cell(side + "rack"), Host: kind == "host" || kind == "server"}
	if text, _, _ := strings.Cut(row.Cell(side+"address"), "/"); text != "" && text != "-" {
		if end.Address, err = netip.ParseAddr(text); err != nil || end.Address.Zone() != "" {
			return nil, fmt.Errorf("%q is not an address", text)
		}
	}
	if len(devices) > 1 && len(slices.Compact(slices.Clone(ports))) > 1 { // which port is whose is not known
		ports = []string{""}
	}
	for _, device := range devices {
		for _, port := range slices.Compact(ports) {
			end.Device, end.Port = device, strings.TrimPrefix(port, "?") // railscope topology writes that for one which is not known
			if face, ofPanel := strings.CutSuffix(strings.TrimPrefix(kind, "dcim."), "port"); ofPanel && (face == "front" || face == "rear") {
				end.Port = face + " " + port
			}
			ends = append(ends, end)
		}
	}
	return ends, nil
}
