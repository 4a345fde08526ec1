package report

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/findings.md")

func TestTheManualListsTheCatalogue(t *testing.T) {
	const path, begin, end = "../../docs/findings.md", "<!-- \"make generate\" writes these tables from the catalogue. -->\n",
		"<!-- End of the tables. -->\n"
	var tables strings.Builder
	for topic, entries := range byTopic(classify.Catalog()) {
		fmt.Fprintf(&tables, "\n### %s\n\n| Kind | Severity | Tier | Whose fault | Meaning |\n| --- | --- | --- | --- | --- |\n", topic)
		for _, e := range entries {
			fmt.Fprintf(&tables, "| `%s` | %s | %s | %s | %s |\n", e.Kind, either(e.Severities), either(e.Tiers), e.Owner, e.Meaning)
		}
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(content), begin)
	_, after, _ := strings.Cut(rest, end)
	want := before + begin + tables.String() + "\n" + end + after
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(content), want); diff != "" {
		t.Errorf("%s is stale; run make generate (-old +new):\n%s", path, diff)
	}
}
