package audit

import (
	"fmt"
	"strings"
	"testing"
)

func TestCablingForTheFleet(t *testing.T) {
	capture := fatTree(2, 4, 2, byRail).plain()
	var whole, cut Auditor
	if err := whole.Add("capture", capture); err != nil {
		t.Fatal(err)
	}
	switches, err := whole.Cabling()
	counts := map[string]int{}
	for _, s := range switches {
		counts[fmt.Sprint(s.Tier, " with ", len(s.Ports), " ports, uplinks: ", len(s.Above) > 0)]++
	}
	if got := fmt.Sprint(counts); err != nil || got != "map[leaf with 4 ports, uplinks: true:4 spine with 0 ports, uplinks: false:2]" ||
		len(switches[0].Ports[0]) != len("0x")+16 {
		t.Errorf("%s, %v", got, err)
	}
	if err := cut.Add("capture", capture[:strings.LastIndex(capture[:len(capture)/2], "\n")]); err != nil {
		t.Fatal(err)
	}
	if _, err := cut.Cabling(); err == nil {
		t.Error("a capture that is cut short is taken")
	}
}
