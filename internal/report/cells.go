package report

import (
	"fmt"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A cellView tells results apart by symbol and pattern, as well as by colour.
type cellView struct {
	Class, Symbol, Figure, Detail string
	// Stop is set on the one cell of a matrix that the Tab key stops at: the first that does not simply pass.
	Stop bool
}

func cellViews(p pairing, m snapshot.Matrix) [][]cellView {
	rows := make([][]cellView, len(m.Cells))
	var stop *cellView
	for src, cells := range m.Cells {
		rows[src] = make([]cellView, len(cells))
		for dst, c := range cells {
			v := &rows[src][dst]
			*v = newCellView(fmt.Sprintf("Rail %d to rail %d of %s, by %s", src, dst, p.Peer, m.Method), c)
			if stop == nil || stop.Class == classify.Pass.String() && v.Class != stop.Class {
				stop = v
			}
		}
	}
	if stop != nil {
		stop.Stop = true
	}
	return rows
}

func newCellView(place string, c classify.Cell) cellView {
	v := cellView{Class: c.Result.String(), Symbol: "?"}
	details := []string{place + ": " + c.Result.String()}
	switch {
	case c.Result == classify.Fail:
		v.Symbol = "✕"
	case c.Result == classify.Pass && c.Lost > 0:
		v.Class, v.Symbol, v.Figure = "lossy", fmt.Sprintf("%d%%", lossPercent(c)), brief(c.RTT)
	case c.Result == classify.Pass && losesLarge(c):
		v.Class, v.Symbol, v.Figure = "lossy", "MTU", brief(c.RTT)
	case c.Result == classify.Pass:
		v.Symbol, v.Figure = "✓", brief(c.RTT)
	}
	if c.Reason != "" {
		details = append(details, reasonText(c.Reason))
	}
	if c.Sent > 0 {
		details = append(details, fmt.Sprintf("lost %d of the last %d", c.Lost, c.Sent))
	}
	if c.LostOut+c.LostBack > 0 {
		details = append(details, fmt.Sprintf("%d on the way out and %d back", c.LostOut, c.LostBack))
	}
	if c.LargeLost > 0 {
		details = append(details, fmt.Sprintf("lost %d of %d at full size", c.LargeLost, c.LargeSent))
	}
	if c.RTT > 0 {
		details = append(details, "fastest round trip "+brief(c.RTT))
	}
	v.Detail = strings.Join(details, "; ")
	return v
}
