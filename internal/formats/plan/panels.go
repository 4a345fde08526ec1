package plan

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// This file makes one cable of those that are listed twice, and of those that meet in a patch panel.

type socket struct{ device, port string }

func socketOf(end snapshot.PlannedEnd) socket {
	if end.Port == "" && end.Address.IsValid() { // that alone tells parallel cables apart
		return socket{strings.ToLower(end.Device), end.Address.String()}
	}
	return socket{strings.ToLower(end.Device), strings.ToLower(end.Port)}
}

// distinct keeps the first listing of each cable, and fills its gaps from the others.
func distinct(cables []snapshot.PlannedCable) (kept []snapshot.PlannedCable) {
	places := map[[2]socket]int{}
	for _, c := range cables {
		a, z := socketOf(c.Ends[0]), socketOf(c.Ends[1])
		place, known := places[[2]socket{a, z}]
		if reversed, fromTheOtherEnd := places[[2]socket{z, a}]; fromTheOtherEnd {
			place, known, c.Ends = reversed, true, [2]snapshot.PlannedEnd{c.Ends[1], c.Ends[0]}
		}
		if !known {
			places[[2]socket{a, z}], kept = len(kept), append(kept, c)
			continue
		}
		first := &kept[place]
		first.Label = cmp.Or(first.Label, c.Label)
		for i, end := range c.Ends {
			own := &first.Ends[i]
			own.Rack, own.Address, own.Host = cmp.Or(own.Rack, end.Rack), cmp.Or(own.Address, end.Address), own.Host || end.Host
		}
	}
	return kept
}

// A plug is one end of one of the cables.
type plug struct{ cable, side int }

// panelSockets returns the plugs in each way through a patch panel. No export says what a device is, so that goes by names.
func panelSockets(cables []snapshot.PlannedCable) (sockets map[socket][]plug, of map[plug]socket) {
	panel, face := regexp.MustCompile(`patch|panel|(^|[^a-z])(pp|odf)([^a-z]|$)`), regexp.MustCompile(`front|rear`)
	noise := regexp.MustCompile(`front|rear|port|^[fr]p?|[\s_-]`)
	sockets, of = map[socket][]plug{}, map[plug]socket{}
	isPanel := map[string]bool{}
	for i, c := range cables {
		for side, end := range c.Ends {
			s := socketOf(end)
			if _, known := isPanel[s.device]; !known {
				isPanel[s.device] = panel.MatchString(s.device)
			}
			if isPanel[s.device] || face.MatchString(s.port) {
				s.port = noise.ReplaceAllString(s.port, "")
				sockets[s], of[plug{i, side}] = append(sockets[s], plug{i, side}), s
			}
		}
	}
	return sockets, of
}

// throughPanels leaves out the cables that end in a panel and cannot be followed.
func throughPanels(cables []snapshot.PlannedCable) (whole []snapshot.PlannedCable) {
	sockets, socketAt := panelSockets(cables)
	if len(sockets) == 0 {
		return cables
	}
	// follow returns the far end of the way that starts at a plug.
	follow := func(start plug) (far plug, arrived bool) {
		far = plug{start.cable, 1 - start.side}
		for s, inPanel := socketAt[far]; inPanel; s, inPanel = socketAt[far] {
			if len(sockets[s]) != 2 {
				return far, false
			}
			next := sockets[s][0]
			if next == far {
				next = sockets[s][1]
			}
			far = plug{next.cable, 1 - next.side}
		}
		return far, true
	}
	for i, c := range cables {
		for side, end := range c.Ends {
			if _, inPanel := socketAt[plug{i, side}]; inPanel {
				continue
			}
			if far, arrived := follow(plug{i, side}); arrived {
				other := cables[far.cable]
				ends := [2]snapshot.PlannedEnd{end, other.Ends[far.side]}
				whole = append(whole, snapshot.PlannedCable{Ends: ends, Label: cmp.Or(c.Label, other.Label)})
			}
		}
	}
	return distinct(whole)
}
