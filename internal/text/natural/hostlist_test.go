package natural

import (
	"strings"
	"testing"
)

func TestHostList(t *testing.T) {
	for names, want := range map[string]string{
		"": "", "gpu009": "gpu009", "gpu010 gpu009 gpu009 gpu012": "gpu[009-010,012]", "n9 n10 n11": "n[9-11]",
		"login a1.x a2.x b1": "a[1-2].x,b1,login", "r1n1 r1n2 r2n1": "r1n[1-2],r2n1",
	} {
		if got := HostList(strings.Fields(names)); got != want {
			t.Errorf("%s gives %s", names, got)
		}
	}
}

func TestALongListIsCounted(t *testing.T) {
	const list = "a,gpu[009-016,020]-ib,r1n[1-2],z7"
	if Brief(list, len(list)) != list || Brief(list, len(list)-1) != "13 nodes" || Count("") != 0 {
		t.Error(Brief(list, 0))
	}
}
