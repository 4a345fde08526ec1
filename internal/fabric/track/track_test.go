package track

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func finding(word byte) classify.Finding {
	named := func(kind classify.Kind, node string) classify.Finding {
		f := classify.NewFinding(kind, string(word))
		f.Suspect, f.Culprit, f.LossRatio = node, new(classify.PortPart(node, 1)), 1
		return f
	}
	among := func(kind classify.Kind, a, b string) classify.Finding {
		f := classify.NewFinding(kind, string(word))
		f.Candidates = []classify.Part{classify.PortPart(a, 1), classify.PortPart(b, 1)}
		return f
	}
	return map[byte]classify.Finding{
		'a': named(classify.KindPortDead, "a"), 'b': named(classify.KindPortDead, "b"), 'n': named(classify.KindNoRoute, "n"),
		'p': named(classify.KindPortLossy, "a"), 'f': named(classify.KindFlapping, "a"), 'r': named(classify.KindRailDown, "a"),
		'x': among(classify.KindPathDead, "a", "c"), 'y': among(classify.KindPathDead, "d", "e"), 'l': among(classify.KindPathLossy, "a", "c"),
		'z': among(classify.KindPathDead, "a", "d"), 'g': among(classify.KindFlapping, "a", "c"),
	}[word]
}

// A story is told in rounds of a second.
type story struct {
	Tracker
	round          int
	shown, changes []string
	episodes       []snapshot.Episode
}

func second(n int) time.Time { return time.Unix(int64(1e9+n), 0) }

func secondOf(t time.Time) int64 { return t.Unix() - second(0).Unix() }

// next notes what is shown, each with the round in which it began. A ? stands for pending.
func (s *story) next(absent map[string]bool, sightings ...Sighting) {
	r := s.Update(Moment{Time: second(s.round), Interval: time.Second, Sightings: sightings, Absent: absent})
	text := ""
	for _, f := range r.Shown {
		text += fmt.Sprint(f.Summary, secondOf(f.Since))
	}
	switch {
	case text != "":
	case r.Pending:
		text = "?"
	default:
		text = "-"
	}
	signs := map[snapshot.EventType]string{snapshot.FindingRaised: "+", snapshot.FindingChanged: "~", snapshot.FindingCleared: "-"}
	for _, e := range r.Events(second(s.round), State{}, State{}) {
		s.changes = append(s.changes, signs[e.Type]+e.Finding.Summary)
	}
	s.round, s.shown, s.episodes = s.round+1, append(s.shown, text), r.Episodes
}

func (s *story) episodeList() string {
	var all []string
	for _, e := range s.episodes {
		text := fmt.Sprint(e.Summary, secondOf(e.Since))
		if !e.Ended.IsZero() {
			text += fmt.Sprint("-", secondOf(e.Ended))
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

// Each word is one round's findings, and - is none.
func TestFindingsWithoutDates(t *testing.T) {
	for name, c := range map[string]struct{ rounds, shown, changes string }{
		"a fact is shown at once":                          {"n n - - -", "n0 n0 n0 - -", "+n -n"},
		"an inference must last":                           {"a a a a - - -", "? ? ? a0 a0 - -", "+a -a"},
		"a brief one is never shown":                       {"a a - a a -", "? ? - ? ? -", ""},
		"one missed round does not end it":                 {"a a a a - a", "? ? ? a0 a0 a0", "+a"},
		"another suspect starts afresh":                    {"a a b b b b", "? ? ? ? ? b2", "+b"},
		"a second one with no culprit has its own episode": {"x x xy xy xy xy y y", "? ? ? x0 x0 x0y2 x0y2 y2", "+x +y -x"},
		"a fault that gains a culprit goes on":             {"x x x x a a a a", "? ? ? x0 x0 x0 x0 a0", "+x ~a"},
		"and keeps it when the evidence fades":             {"a a a a x x x x x", "? ? ? a0 a0 a0 a0 a0 a0", "+a"},
		"one that changes kind keeps its start":            {"x x l l l l l", "? ? - - - l0 l0", "+l"},
		"so does one whose cause is found":                 {"a a a a r r r r", "? ? ? a0 a0 a0 a0 r0", "+a ~r"},
	} {
		var s story
		for words := range strings.FieldsSeq(c.rounds) {
			var sightings []Sighting
			for _, word := range []byte(strings.Trim(words, "-")) {
				sightings = append(sightings, Sighting{Finding: finding(word)})
			}
			s.next(nil, sightings...)
		}
		if diff := cmp.Diff([]string{c.shown, c.changes}, []string{strings.Join(s.shown, " "), strings.Join(s.changes, " ")}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// An outage is seen from its first second on, and as over from its last.
type outage struct {
	word        byte
	first, last int
	// seenFrom, if set, is when the diagnosis first gives it.
	seenFrom int
}

// tell plays some outages, for long enough that all have ended.
func tell(outages []outage) (s story) {
	var findings []classify.Finding
	for _, o := range outages {
		findings = append(findings, finding(o.word))
	}
	for s.round < 70 {
		var sightings []Sighting
		for i, o := range outages {
			if s.round >= max(o.first, o.seenFrom) {
				one := Sighting{Finding: findings[i], LastLoss: second(min(s.round, o.last)), Over: s.round > o.last}
				one.Since = second(o.first)
				sightings = append(sightings, one)
			}
		}
		s.next(nil, sightings...)
	}
	return s
}

func TestNoOutageHasTwoEpisodesAndAllEnd(t *testing.T) {
	const words = "abpfxylz"
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		outages := make([]outage, 2+random.IntN(3))
		for i := range outages {
			first := random.IntN(25)
			outages[i] = outage{word: words[random.IntN(len(words))], first: first, last: first + random.IntN(20)}
		}
		s := tell(outages)
		if raised := strings.Count(strings.Join(s.changes, ""), "+"); raised > len(outages) || s.shown[len(s.shown)-1] != "-" {
			t.Errorf("%+v gives %s", outages, s.changes)
		}
	}
}

func TestFaultsWithDates(t *testing.T) {
	for name, c := range map[string]struct {
		outages           []outage
		episodes, changes string
	}{
		"one that comes back is two":                 {[]outage{{'a', 2, 11, 0}, {'a', 35, 44, 0}}, "a2-11 a35-44", "+a -a +a -a"},
		"unless it does so at once":                  {[]outage{{'a', 2, 11, 0}, {'a', 14, 20, 0}}, "a2-20", "+a -a"},
		"also with no culprit":                       {[]outage{{'x', 2, 11, 0}, {'x', 14, 20, 0}}, "x2-20", "+x -x"},
		"or if nothing tells the two apart":          {[]outage{{'x', 2, 11, 0}, {'x', 6, 20, 0}}, "x2-20", "+x -x"},
		"or if its rate changes":                     {[]outage{{'l', 2, 11, 0}, {'x', 13, 30, 0}}, "x2-30", "+l ~x -x"},
		"or its candidates":                          {[]outage{{'x', 2, 11, 0}, {'z', 13, 30, 0}}, "z2-30", "+x -z"},
		"slight loss does not hide a dead part":      {[]outage{{'x', 2, 30, 0}, {'l', 6, 30, 0}}, "x2-30", "+x -x"},
		"two that share a candidate at once are two": {[]outage{{'x', 2, 20, 0}, {'z', 6, 30, 0}}, "x2-20 z6-30", "+x +z -x -z"},
		"a brief one is none":                        {[]outage{{'a', 2, 3, 0}}, "", ""},
		"one that is found late has its own start":   {[]outage{{'p', 2, 40, 30}}, "p2-40", "+p -p"},
		"flapping takes in its first outages": {
			[]outage{{'a', 2, 4, 0}, {'a', 11, 13, 0}, {'f', 2, 40, 20}}, "f2-40", "+a -a +a -a +f -f",
		},
		"one blip shows a part that flaps":             {[]outage{{'f', 2, 2, 0}}, "f2-2", "+f -f"},
		"a repaired part does not take the next fault": {[]outage{{'a', 2, 11, 0}, {'x', 13, 30, 0}}, "a2-11 x13-30", "+a +x -a -x"},
	} {
		s := tell(c.outages)
		if diff := cmp.Diff([]string{c.episodes, c.changes}, []string{s.episodeList(), strings.Join(s.changes, " ")}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAPartThatFlapsKeepsItsNameThroughABlipThatHasOnlyCandidates(t *testing.T) {
	var s story
	for _, o := range []outage{{'f', 2, 2, 0}, {'g', 14, 14, 0}} {
		blip := Sighting{Finding: finding(o.word), LastLoss: second(o.last), Over: true}
		blip.Since, s.round = second(o.first), o.last
		s.next(nil, blip)
	}
	if got := strings.Join(s.shown, " "); got != "f2 f2" {
		t.Error(got)
	}
}

func TestDoubtfulLossesDoNotReviveARepairedPart(t *testing.T) {
	s := story{round: 30}
	repaired := Sighting{Finding: finding('a'), LastLoss: second(11), Over: true}
	stray := Sighting{Finding: finding('p'), LastLoss: second(25), Doubtful: true}
	repaired.Since, stray.Since, stray.LossRatio = second(2), second(14), 0.001
	s.next(nil, repaired, stray)
	if s.shown[0] != "-" {
		t.Error(s.shown)
	}
}

func TestAFadingFaultOpensOneEpisodeAndNoSecond(t *testing.T) {
	s := story{round: 30}
	slight := Sighting{Finding: finding('p'), LastLoss: second(20), Fading: true}
	slight.Since = second(2)
	s.next(nil, slight)
	slight.Over, slight.Fading = true, false
	s.next(nil, slight)
	slight.LastLoss, slight.Over, slight.Fading = second(32), false, true
	s.next(nil, slight)
	slight.LastLoss, slight.Fading = second(33), false
	s.next(nil, slight)
	slight.Fading = true
	s.next(nil, slight)
	if got := strings.Join(s.shown, " "); got != "p2 - - p2 p2" {
		t.Error(got)
	}
}

func TestLosingTheEvidenceOfAFaultDoesNotClearIt(t *testing.T) {
	var s story
	down := Sighting{Finding: finding('r'), Settled: true, Witnesses: []string{"a"}}
	s.next(nil, down)
	for range 3 {
		s.next(map[string]bool{"a": true})
	}
	s.next(nil, down)
	s.next(map[string]bool{"b": true})
	if got := strings.Join(s.shown, " "); got != "r0 r0 r0 r0 r0 -" {
		t.Error(got)
	}
}

// Where traces mislead, an outage is fitted as a dead part and a remnant. The remnant joins the flap only once it is over.
func TestAnOutageThatIsUnderWayOpensNoSecondEpisodeOfItsFlap(t *testing.T) {
	underWay := func(word byte, first, last int, more ...classify.Part) Sighting {
		s := Sighting{Finding: finding(word), LastLoss: second(last)}
		s.Since, s.Candidates = second(first), append(s.Candidates, more...)
		return s
	}
	further := classify.PortPart("d", 1)
	for name, each := range map[string]struct {
		sightings []Sighting
		episodes  string
	}{
		"the remnant has the episode's candidates": {[]Sighting{underWay('g', 2, 14, further), underWay('l', 14, 14)}, "g2"},
		"the flap has them":                        {[]Sighting{underWay('g', 2, 14), underWay('l', 14, 14, further)}, "g2"},
		"loss that lasts is a fault of its own":    {[]Sighting{underWay('g', 2, 14), underWay('l', 3, 14, further)}, "g2 l3"},
	} {
		s := story{round: 10}
		s.next(nil, underWay('g', 2, 10))
		s.round = 14
		s.next(nil, each.sightings...)
		if got := s.episodeList(); got != each.episodes {
			t.Errorf("where %s, the episodes are %s", name, got)
		}
	}
}
