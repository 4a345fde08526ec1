package timeline

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// This is a sample of what make accuracy-fleet plays.
func TestNoReadingNamesASoundPart(t *testing.T) {
	const fewestNodes = 16
	for seed := range uint64(4) {
		timeline := Draw(seed, fewestNodes)
		if s := timeline.Play(); s.Wrong != nil || s.Revived != nil || s.Silent != nil {
			t.Errorf("%s\nnames %q, and after their repair %q, and is silent %q", timeline, s.Wrong, s.Revived, s.Silent)
		}
	}
}

func TestTheServiceNamesEachDeadPartOfASoakAndNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const length = 4 * time.Minute
		timeline := DrawSoak(1, length-time.Minute)
		s := timeline.Serve(t.Context(), length)
		missedDead := slices.ContainsFunc(s.Missed(), func(f synthetic.Fault) bool { return f.Loss == 1 })
		if wrong := slices.Concat(s.Wrong, s.Revived, s.Stray); wrong != nil || missedDead {
			t.Errorf("%s\nnames %q, and misses %v", timeline, wrong, s.Missed())
		}
	})
}

func TestHardReadingsNameNoSoundPart(t *testing.T) {
	const mostNodes = 24
	checkReadings(t, func(seed uint64) Timeline { return Draw(seed, mostNodes) }, map[string]hardReading{
		"a lossy leaf, whose first minutes fit its uplinks":        {8005037, 423},
		"a dead spine of a pod that no trace shows":                {8005061, 335},
		"two dead links of one spine":                              {8005074, 335},
		"two flapping links of one spine":                          {8005290, 291},
		"two traces that agree by chance":                          {8005273, 357},
		"traces that agree, while others do not":                   {8005840, 335},
		"a dead cable whose flows have hardly any trace":           {8005733, 335},
		"what two dead links leave of their flows":                 {8005818, 291},
		"flows that move to a dead uplink":                         {8005284, 258},
		"flows that move to a dead link to a core":                 {8005356, 192},
		"a node whose traces miss a lossy link":                    {8005333, 324},
		"a lossy host with one rail under a dead leaf":             {8005411, 368},
		"a lossy link after a dead one":                            {8010338, 346},
		"hosts whose traces miss a spine":                          {8010221, 324},
		"a dead spine of a pod, with silent routers":               {8010192, 368},
		"a pod's uplink that no trace follows":                     {8010570, 137},
		"a core that some nodes' traces miss":                      {8010618, 225},
		"a node whose traces miss a lossy spine":                   {8011169, 302},
		"a dead core that carries its withdrawn sibling's share":   {8020316, 269},
		"the end of an outage in a long bin":                       {8021103, 368},
		"a lossy leaf, whose ports fit a little better":            {8021338, 467},
		"stray losses after a leaf's outage":                       {8011572, 324},
		"a slightly lossy port after a spine's outage":             {8021248, 379},
		"large probes of a pod with one spine left":                {8022211, 379},
		"two lossy ports of one host":                              {8023190, 214},
		"a flapping host beside a lossy port, with silent routers": {8023197, 456},
		"a lossy host, whose ports each fit their start better":    {8024346, 467},
		"a port whose few flows may be those of two links":         {8024395, 269},
		"a leaf that routing has cut off from another pod":         {8040016, 324},
		"a lossy leaf, one of whose ports has been dead":           {8040070, 390},
		"a port that flaps under a lossy uplink":                   {8041403, 148},
		"traces that pass an uplink between its outages":           {8042332, 225},
		"a repaired host, some of whose flows cross a dead link":   {8042337, 401},
		"an unseen spine that fits an uplink of each leaf":         {8044428, 269},
		"a spine whose counterpart in the other pod is withdrawn":  {8100559, 456},
		"a slightly lossy leaf that has been repaired":             {8100897, 291},
		"an old outage of a link under a dead spine":               {8102257, 423},
		"a spine that only its own pod's flows still cross":        {8200027, 291},
		"a flapping core that has two links left":                  {8101434, 302},
		"a dead cable that carries a withdrawn spine's share":      {8409014, 467},
		"slight loss of a withdrawn spine, whose traces mislead":   {8201875, 291},
	})
}

func TestHardReadingsOfSmallFleetsNameNoSoundPart(t *testing.T) {
	checkReadings(t, DrawSmall, map[string]hardReading{
		"a lossy leaf that fits all of its uplinks and two ports":      {8300217, 346},
		"a lossy port and a lossy uplink of one leaf":                  {8400967, 346},
		"a spine that dies just after one of its links has failed":     {8400932, 313},
		"a lossy uplink of two ports, one of which flaps":              {8402667, 467},
		"two leaves that routing has cut off from each other":          {8402786, 181},
		"a link whose traces are diverted by a withdrawn neighbour":    {8405399, 445},
		"a port with two flows of a slight fault above it":             {8404359, 247},
		"a dead leaf, whose two ports fit its start better":            {8404413, 390},
		"a core that dies while its spine is dead":                     {8405503, 423},
		"two lossy ports of a leaf's four":                             {8405739, 401},
		"both ports of a leaf, each with its own rate":                 {8400520, 313},
		"two leaves with no spine left in common":                      {8406258, 412},
		"a lossy port after a lossy uplink has been withdrawn":         {8406571, 225},
		"a lossy port among flows whose paths are in doubt":            {8406662, 412},
		"a leaf's young outage, after slight loss at one of its ports": {8406376, 357},
	})
}

func TestHardReadingsOfSiblingsNameNoSoundPart(t *testing.T) {
	checkReadings(t, DrawSiblings, map[string]hardReading{
		"all three ports of a leaf, each with its own rate": {8407060, 368},
		"a port and two uplinks of a leaf":                  {8407087, 280},
		"two links of a spine that die at once":             {8408416, 313},
		"a lossy port under a dead and a lossy uplink":      {8408466, 467},
	})
}

func TestHardReadingsOfBlipsNameNoSoundPart(t *testing.T) {
	checkReadings(t, DrawBlips, map[string]hardReading{
		"a leaf whose blips meet one node, and run together on a peer's port": {8720156, 368},
	})
}

func TestTheFirstMomentsOfADeadLeafAreNoFaultsOfItsPorts(t *testing.T) {
	for name, each := range map[string]hardReading{
		"nodes that have merged them by other clocks": {8700050, 324},
		"nodes that have stalled just after them":     {8700114, 324},
	} {
		if s := checkReading(t, DrawClocks(each.seed), each.second); s.Split != nil || s.Missed() != nil {
			t.Errorf("%s give %q, and miss %v", name, s.Split, s.Missed())
		}
	}
}

type hardReading struct {
	seed   uint64
	second int
}

func checkReadings(t *testing.T, draw func(seed uint64) Timeline, readings map[string]hardReading) {
	t.Helper()
	for name, each := range readings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkReading(t, draw(each.seed), each.second)
		})
	}
}

func checkReading(t *testing.T, timeline Timeline, second int) *Score {
	t.Helper()
	s := timeline.play(func(at time.Duration) bool { return at == time.Duration(second)*time.Second })
	if wrong := slices.Concat(s.Wrong, s.Revived, s.Stray); s.Readings != 1 || wrong != nil {
		t.Errorf("%s\nhas %q, in %d readings", timeline, wrong, s.Readings)
	}
	return s
}

func TestTheScoreCatchesEachKindOfMistake(t *testing.T) {
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{
		{Part: synthetic.Part{Kind: synthetic.Port, Node: 3, Rail: 1}, Loss: 1, Start: time.Minute, End: 2 * time.Minute},
	}
	score := newScore(Timeline{c})
	f := classify.NewFinding(classify.KindPortDead, "")
	f.Culprit = new(classify.PortPart("any", 1))
	names := func(at time.Duration, name string) {
		score.add(at, &snapshot.Fleet{Findings: []classify.Finding{f}}, func(classify.Part) string { return name })
	}
	names(90*time.Second, "n3r1")
	if score.Wrong != nil || score.Revived != nil || score.Split != nil || score.Missed() != nil {
		t.Errorf("the right part scores %+v", score)
	}
	names(100*time.Second, "n4r1")
	names(7*time.Minute, "n3r1")
	if len(score.Wrong) != 1 || len(score.Revived) != 1 {
		t.Errorf("a sound part and a repaired one score %+v", score)
	}
	score.add(90*time.Second, &snapshot.Fleet{Findings: []classify.Finding{f, f}}, func(classify.Part) string { return "n3r1" })
	if len(score.Split) != 1 {
		t.Errorf("two findings of one fault score %q", score.Split)
	}
	c.Faults[0].End = 0
	for _, at := range []time.Duration{90 * time.Second, 3 * time.Minute} {
		score.add(at, &snapshot.Fleet{}, nil)
	}
	if len(score.Silent) != 1 {
		t.Errorf("no finding of a young fault and of a settled one score %q", score.Silent)
	}
}
