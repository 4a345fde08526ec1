package host

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/go-kit/log"
)

// The files are the output of lldpcli 1.0.16. The second neighbour gives a MAC address as its port's id.
func TestLLDPInBothFormats(t *testing.T) {
	for name, want := range map[string]string{
		"none": "map[]",
		"one":  "map[eth0:{su1-leaf01 swp7}]",
		"two":  "map[eth0:{su1-leaf01 swp7} eth1:{su1-leaf02 swp9}]",
	} {
		for _, format := range []string{".json", ".json0"} {
			if got, err := readLLDP("testdata/lldp/" + name + format); err != nil || fmt.Sprint(got) != want {
				t.Errorf("%s%s: %v, %v", name, format, got, err)
			}
		}
	}
}

func TestLLDPNamesNoSwitchThatIsInDoubt(t *testing.T) {
	got, err := parseLLDP([]byte(`{"lldp":{"interface":[
		{"a":{"chassis":{"one":{}}}}, {"a":{"chassis":{"other":{}}}},
		{"b":{"chassis":{"id":{"type":"mac","value":"02:00:00:00:00:01"}}}}, {"b":{"chassis":{"le\u001baf":{}}}}]}}`))
	if err != nil || fmt.Sprint(got) != "map[a:{ } b:{le\ufffdaf }]" {
		t.Errorf("%v, %v", got, err)
	}
}

func TestABadLLDPFileIsLoggedOnceAndAnAbsentOneNever(t *testing.T) {
	for path, want := range map[string]int{"lldp_test.go": 1, "absent": 0} {
		var logged strings.Builder
		read := WatchLLDP(path, log.NewLogfmtLogger(&logged))
		if len(read())+len(read()) != 0 || strings.Count(logged.String(), "\n") != want {
			t.Errorf("%s: %q", path, logged.String())
		}
	}
}

func FuzzLLDP(f *testing.F) {
	for _, name := range []string{"two.json", "two.json0"} {
		content, err := os.ReadFile("testdata/lldp/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		neighbours, _ := parseLLDP(content)
		for _, end := range neighbours {
			if strings.ContainsFunc(end.Switch+end.Port, unicode.IsControl) {
				t.Errorf("a neighbour is %q", end)
			}
		}
	})
}
