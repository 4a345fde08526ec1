package report

import (
	"cmp"
	"regexp"
	"strings"
)

// A drawing is a diagram, laid out. The template "drawing" writes it as SVG.
type drawing struct {
	Title         string
	Width, Height int
	// Frames lie behind the lines, and Boxes in front of them.
	Frames, Boxes []box
	Lines         []line
}

// A box has a class that styles it, and a Detail that shows when it is pointed at.
type box struct {
	X, Y, Width, Height int
	Class, Detail       string
	Labels              []label
}

type label struct {
	X, Y int
	Text string
	// Minor is set for all but the first.
	Minor bool
	// Length, if set, is the width that the text is squeezed into.
	Length int
}

type line struct {
	X1, Y1, X2, Y2 int
	Class, Detail  string
}

const (
	lineHeight = 14
	// charWidth is that of the diagrams' type, and capitalWidth that of its bold capitals.
	charWidth, capitalWidth = 6, 7
)

// drawingWidths are for a phone, for a sheet of A4, and for a wide screen.
func drawingWidths() []int { return []int{340, 690, 1140} }

// newBox centres a line for each text that is not empty, and cuts those that do not fit.
func newBox(x, y, width, height int, class string, texts ...string) box {
	b := box{X: x, Y: y, Width: width, Height: height, Class: class}
	for _, text := range texts {
		if text == "" {
			continue
		}
		b.Detail += text + "\n"
		if runes, room := []rune(text), (width-6)/charWidth; len(runes) > room && room > 1 {
			text = "…" + string(runes[len(runes)-room+1:]) // names and addresses differ at the end
		}
		l := label{X: x + width/2, Text: text, Minor: len(b.Labels) > 0}
		if !l.Minor && len([]rune(text))*capitalWidth > width-6 {
			l.Length = width - 6
		}
		b.Labels = append(b.Labels, l)
	}
	for i := range b.Labels {
		b.Labels[i].Y = y + (height-len(b.Labels)*lineHeight)/2 + (i+1)*lineHeight - 3
	}
	return b
}

func (d *drawing) add(b box) box {
	d.Boxes = append(d.Boxes, b)
	d.cover(b)
	return b
}

// frame surrounds other boxes, with a caption at its top.
func (d *drawing) frame(x, y, width, height int, class, caption string) {
	b := newBox(x, y, width, 22, "frame "+class, caption)
	b.Height = height
	d.Frames = append(d.Frames, b)
	d.cover(b)
}

func (d *drawing) cover(b box) {
	d.Width, d.Height = max(d.Width, b.X+b.Width+2), max(d.Height, b.Y+b.Height+2)
}

// join draws a line from the bottom of one box to the top of another.
func (d *drawing) join(upper, lower box, class, detail string) {
	x := lower.X + lower.Width/2
	d.Lines = append(d.Lines, line{min(max(x, upper.X+8), upper.X+upper.Width-8), upper.Y + upper.Height, x, lower.Y, class, detail})
}

// withoutDomains returns a label for each name: as few of its parts between dots as tell it from the others.
func withoutDomains(names []string) map[string]string {
	hostName := regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.[A-Za-z][\w-]*$`)
	labels := map[string]string{}
	for kept := 1; len(labels) < len(names); kept++ {
		short, longest := map[string][]string{}, 0
		for _, name := range names {
			parts := []string{name}
			if hostName.MatchString(name) {
				parts = strings.Split(name, ".")
			}
			label := strings.Join(parts[:min(kept, len(parts))], ".")
			short[label], longest = append(short[label], name), max(longest, len(parts))
		}
		for label, sharing := range short {
			if len(sharing) == 1 || kept >= longest {
				labels[sharing[0]] = cmp.Or(labels[sharing[0]], label)
			}
		}
		if kept >= longest {
			break
		}
	}
	return labels
}
