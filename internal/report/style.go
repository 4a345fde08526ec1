package report

import "github.com/railscope/railscope/classify"

// A Style says how text is written for a terminal. Each text gives the answer, then the findings, then what was covered.
type Style uint8

// The styles. They can be combined.
const (
	// Brief keeps to one screen, where the faults allow.
	Brief Style = 0
	// Verbose leaves nothing out.
	Verbose Style = 1 << iota
	Coloured
)

func (st Style) verbose() bool { return st&Verbose != 0 }

// A colour is the parameter of a terminal's escape sequence. As on the pages, what is good is blue, for those who confuse red and green.
type colour string

const (
	bold   colour = "1"
	red    colour = "1;31"
	yellow colour = "1;33"
	blue   colour = "1;34"
)

func (st Style) paint(c colour, text string) string {
	if st&Coloured == 0 {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func colourOfHealth(h classify.Health) colour {
	switch h {
	case classify.HealthOK:
		return blue
	case classify.HealthDegraded:
		return yellow
	case classify.HealthFailed:
		return red
	default:
		return bold
	}
}

func colourOfSeverity(s classify.Severity) colour {
	switch s {
	case classify.Critical:
		return red
	case classify.Warning:
		return yellow
	default:
		return bold
	}
}

// limit returns how many of some things are shown.
func (st Style) limit(count, most int) int {
	if st.verbose() {
		return count
	}
	return min(count, most)
}
