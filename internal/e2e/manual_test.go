//go:build e2e

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

var update = flag.Bool("update", false, "write the commands' output into the manual")

// A manualPage is a page whose commands a test runs, from the top down.
type manualPage struct {
	path string
	// read is how much of the page has been followed.
	read int
	// folder is where the commands run.
	folder string
}

// followPage fails the test if it ends before the page's last command.
func followPage(t *testing.T, name, folder string) *manualPage {
	t.Helper()
	p := &manualPage{path: root + "/" + name, folder: folder}
	t.Cleanup(func() {
		if _, command, _, _ := p.next(t); command != "" && !t.Failed() {
			t.Errorf("%s: no test runs %s", name, command)
		}
	})
	return p
}

// next returns the next command with the node in its prompt, and the bounds of its output.
func (p *manualPage) next(t *testing.T) (node, command string, text string, output [2]int) {
	t.Helper()
	content, err := os.ReadFile(p.path)
	if err != nil {
		t.Fatal(err)
	}
	text = string(content)
	at := regexp.MustCompile(`(?m)^(\w+)\$ (.*)\n`).FindStringSubmatchIndex(text[p.read:])
	if at == nil {
		return "", "", text, output
	}
	rest := text[p.read:]
	length := regexp.MustCompile("(?m)^(\\w+\\$ |```)").FindStringIndex(rest[at[1]:])[0]
	return rest[at[2]:at[3]], rest[at[4]:at[5]], text, [2]int{p.read + at[1], p.read + at[1] + length}
}

// run runs the next command, which must start with some words. Its output, and what the page shows
// as its output, must match each pattern. The output ends with the exit status, unless that is 0.
func (p *manualPage) run(t *testing.T, start string, patterns ...string) string {
	t.Helper()
	return p.await(t, 0, start, patterns...)
}

// await repeats the command until that is so.
func (p *manualPage) await(t *testing.T, limit time.Duration, start string, patterns ...string) (out string) {
	t.Helper()
	node, command, text, output := p.next(t)
	if !strings.HasPrefix(command, start) {
		t.Fatalf("%s goes on with %q, and the test with %q", p.path, command, start)
	}
	enter := "ip netns exec " + node
	if strings.HasPrefix(command, "railscope demo") { // it takes any free ports
		enter = "RAILSCOPE_WEB_LISTEN_ADDRESS=127.0.0.1:0"
	} else if node == "login" {
		enter = ""
	}
	began, script := time.Now(), writeFile(t, "command", command)
	eventually(t, limit, func() error {
		out = sh(t, `export PATH=$PATH:$(realpath %s/bin) RAILSCOPE_FABRIC_REVERSE_DNS=false; cd %s; `+
			`%s bash %s 2>&1 || echo "[exit status $?]"`, root, p.folder, enter, script)
		return lacks(out, patterns)
	})
	t.Logf("%.0f s: %s", time.Since(began).Seconds(), command)
	shown := text[output[0]:output[1]]
	if *update {
		shown = strings.TrimLeft(out+"\n", "\n")
		if err := os.WriteFile(p.path, []byte(text[:output[0]]+shown+text[output[1]:]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := lacks(shown, patterns); err != nil {
		t.Errorf("%s is out of date; run make manual: %v", p.path, err)
	}
	p.read = output[0] + len(shown)
	return out
}

// lacks takes any white space for one space, as lines are wrapped. A pattern after ! must not match.
func lacks(text string, patterns []string) error {
	words := strings.Join(strings.Fields(text), " ")
	for _, pattern := range patterns {
		expression, negated := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile(expression).MatchString(words) == negated {
			return fmt.Errorf("%q does not hold for\n%s", pattern, text)
		}
	}
	return nil
}

func TestTheManualsOtherOutput(t *testing.T) {
	aside(t)
	concepts := followPage(t, "docs/concepts.md", t.TempDir())
	for _, shapes := range []string{"full RDMA .ud.: full", "full RDMA .ud.: diagonal", "diagonal RDMA .ud.: diagonal",
		"ragged RDMA .ud.: ragged", "ragged RDMA .ud.: ragged"} {
		concepts.await(t, patience, "railscope demo", `^IP .udp.: `+shapes)
	}
	followPage(t, "docs/findings.md", t.TempDir()).run(t, "railscope explain", "link_dead", "Shut the link")

	s := newSubnet(t, func(host, rail int) int {
		return cmp.Or(map[[2]int]int{{1, 1}: 2, {2, 2}: 1}[[2]int{host, rail}], rail)
	})
	s.manage(t, "gpu0 mlx5_0", "")
	s.await(t, "sminfo", "SMINFO_MASTER")
	sh(t, "(%sibnetdiscover) >%s/ibnetdiscover.out", s.environment, s.folder)
	followPage(t, "docs/infiniband.md", s.folder).run(t, "railscope audit", "rail-aligned, with 4 rails", "Swap the cables in", fails)
}
