package peer

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/railscope/railscope/internal/text/textfile"
)

func TestFiles(t *testing.T) {
	const two = "a:1 b:1"
	for raw, want := range map[string]string{
		"\ufeff# rack 1\r\n\r\na slots=8 # new\r\n\tb   slots = 8 max_slots=8\r\n": two,
		"a:8\nroot@b 8":                  two,
		"gpu[1-2]:9100\n[::1]:80\n::2\n": "gpu1:9100 gpu2:9100 [::1]:80 [::2]:1",
		`[{"targets":["a","b:2"],"labels":{"x":"y"}},{"targets":[]}]`:      "a:1 b:2",
		"---\n- targets:\n    - a # one\n  labels: {x: y}\n- targets: [b]": two,
		"[{targets: [a, b]}]":                              two,
		"- targets: [a]\n---\n- targets: [b]\n---\n":       two,
		"- targets: [a]\n- target: [b]\n":                  "2: it is not a list",
		"[{\"targets\": [\"a\"]},\n{\"target\": [\"b\"]}]": "2: it is not a list",
		"NODELIST\na,b\n":                                  two,
		"NODELIST NODES STATE\na,b 2 idle\n":               two,
		"GPU nodes\nName\na\nb\n":                          two,
		"hostname\na\nb\n":                                 two,
		"Our nodes, by rack\n\nRack;Host Name\n1;a\n2;b\n": two,
		"# name of each host\na\nb\n":                      two,
		"host,node\na,b\n":                                 `1: it has the headings "host" and "node"`,
		"[]\n":                                             "",
		"a\nb/c\n":                                         `2: "b/c": not a host`,
		"# none\n":                                         "1: it names no host",
		"[\n{\"targets\": [\"a\",":                         "2: it is not a list",
		"[":                                                "1: it is not a list",
		`{"targets":["a"]}`:                                "1: it is not a list",
		"- targets:\n  - a\n -b: [":                        "2: it is not a list",
		"- targets:\n":                                     "1: it has no targets",
		"- targets:\n  - a\n  - /":                         `3: "/"`,
		"a[0-99999]\nb[0-99999]":                           "2: \"b[0-99999]\": more than 131072",
	} {
		text, _ := textfile.Decode(raw)
		got, err := parseFile(text, 1)
		if err == nil && strings.Join(got, " ") != want || err != nil && (want == "" || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%q gives %v, %v; want %s", raw, got, err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, seed := range []string{"a slots=8\nu@b:4 # c\n", `[{"targets":["a:2"]}]`, "- targets: [a]\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		addresses, _ := parseFile(text, 1)
		if _, err := Parse(addresses[:min(len(addresses), 10)], 1); err != nil || len(addresses) > MaxPeers {
			t.Errorf("%q gives %d addresses: %v", text, len(addresses), err)
		}
	})
}

func listed(l *List) string {
	_, err := l.Known()
	return fmt.Sprint(slices.Sorted(slices.Values(l.Choose(usable))), " ", err)
}

func TestABadFileKeepsTheLastGoodList(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hosts")
	config := Config{Files: []string{path}, Name: "self", Port: 1, Count: 9}
	if _, err := NewList(t.Context(), config); !strings.Contains(fmt.Sprint(err), "--peer.file") {
		t.Errorf("a missing file gives %v", err)
	}
	write := func(text string) {
		if err := textfile.Write(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("self\ngpu10\n")
	l, err := NewList(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{
		{"self\ngpu1", "[gpu10:1] " + path + ":2: it ends in the middle of a line"},
		{"", "[gpu10:1] " + path + ":1: it names no host; write [] to mean no peers"},
		{"self\ngpu10\ngpu11", "[gpu10:1 gpu11:1] <nil>"},
		{"self\ngpu10\n", "[gpu10:1] <nil>"},
	} {
		before := listed(l)
		write(step[0])
		l.refresh(t.Context())
		if listed(l) != before {
			t.Errorf("%q is read while it may still be changing", step[0])
		}
		l.refresh(t.Context())
		if listed(l) != step[1] {
			t.Errorf("%q gives %s", step[0], listed(l))
		}
	}
	if os.Remove(path) != nil {
		t.Fatal("the file stays")
	}
	l.refresh(t.Context())
	if !strings.HasPrefix(listed(l), "[gpu10:1] stat ") {
		t.Errorf("a removed file gives %s", listed(l))
	}
}

// resolver returns one that asks a server of our own, which fails while broken is set.
func resolver(t *testing.T, broken *atomic.Bool) *net.Resolver {
	t.Helper()
	conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	six := &dnsmessage.AAAAResource{AAAA: netip.MustParseAddr("2001:db8::1").As16()}
	records := map[string][]dnsmessage.ResourceBody{
		"both.test. TypeA":    {&dnsmessage.AResource{A: [4]byte{192, 0, 2, 1}}, &dnsmessage.AResource{A: [4]byte{192, 0, 2, 2}}},
		"both.test. TypeAAAA": {six}, "six.test. TypeAAAA": {six},
		"_web._tcp.test. TypeSRV": {
			&dnsmessage.SRVResource{Port: 7, Target: dnsmessage.MustNewName("a.test.")},
			&dnsmessage.SRVResource{Port: 7, Target: dnsmessage.MustNewName("self.test.")},
		},
	}
	go func() {
		for buffer := make([]byte, 1500); ; {
			size, from, err := conn.ReadFrom(buffer)
			var m dnsmessage.Message
			if err != nil || m.Unpack(buffer[:size]) != nil {
				return
			}
			q := m.Questions[0]
			m.Response, m.Authoritative = true, true
			if broken.Load() {
				m.RCode = dnsmessage.RCodeServerFailure
			}
			for _, body := range records[q.Name.String()+" "+q.Type.String()] {
				m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: body})
			}
			answer, _ := m.Pack()
			_, _ = conn.WriteTo(answer, from)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", conn.LocalAddr().String())
	}}
}

func TestDNS(t *testing.T) {
	var broken atomic.Bool
	l, err := NewList(t.Context(), Config{
		Names: []string{"both.test.", "six.test.:9", "_web._tcp.test."}, Name: "self", Port: 1, Count: 9, Resolver: resolver(t, &broken),
	})
	const want = "[192.0.2.1:1 192.0.2.2:1 [2001:db8::1]:9 a.test:7] "
	if err != nil || listed(l) != want+"<nil>" {
		t.Fatalf("got %s, %v", listed(l), err)
	}
	broken.Store(true)
	l.names[0].due = time.Time{}
	l.refresh(t.Context())
	if !strings.HasPrefix(listed(l), want+"lookup both.test.") {
		t.Errorf("with the server failing, got %s", listed(l))
	}
}

func TestANodeThatMeetsItselfTakesThatPlace(t *testing.T) {
	all, _ := Parse([]string{"gpu[1-50]-mgmt"}, 1)
	l, _ := NewList(t.Context(), Config{Addresses: all, Name: "gpu7", Port: 1, Count: 3, Resolver: resolver(t, new(atomic.Bool))})
	if first := l.Choose(usable)[0]; first != all[6] {
		t.Fatalf("it starts with %s", first)
	}
	got := l.Choose(func(address string) State { return stateIf(address == all[6], Self) })
	if known, _ := l.Known(); !slices.Equal(got, graph(all, 3)[all[6]]) || known != 49 {
		t.Errorf("it then chooses %v of %d", got, known)
	}
}

func TestIsSelf(t *testing.T) {
	test := isSelf([]string{"GPU1.lab"}, []netip.Addr{netip.MustParseAddr("192.0.2.1")}, 1)
	for address, want := range map[string]bool{
		"gpu1:1": true, "gpu1.lab.:1": true, "192.0.2.1:1": true, "192-0-2-1.railscope.svc:1": true,
		"gpu1.other:1": false, "gpu10:1": false, "192.0.2.1:2": false, "127.0.0.1:1": false,
	} {
		if test(address) != want {
			t.Errorf("%s should be %t", address, want)
		}
	}
}

func TestADNSAnswerThatIsFullIsKnown(t *testing.T) {
	for address, most := range map[string]int{"10.0.0.1:1": 4092, "[fd00::1]:1": 2338} {
		if !fillsAnAnswer(slices.Repeat([]string{address}, most), "gpus") ||
			fillsAnAnswer(slices.Repeat([]string{address}, most*9/10), "gpus") {
			t.Errorf("the limit for %s is not near %d", address, most)
		}
	}
}

func TestALongYAMLFileIsReadWhole(t *testing.T) {
	const hosts = 20000
	groups := strings.Repeat("- targets: [a]\n  labels: {rack: r1}\n", hosts)
	if got, err := parseFile(groups, 1); err != nil || len(got) != hosts {
		t.Errorf("%d hosts, %v", len(got), err)
	}
	if got, err := parseFile("- &first {targets: [b]}\n"+groups+"- *first\n", 1); err != nil || len(got) != hosts+2 {
		t.Errorf("with an alias: %d hosts, %v", len(got), err)
	}
	if _, err := parseFile(groups+"- target: [b]\n", 1); err == nil || !strings.HasPrefix(err.Error(), "40001: ") {
		t.Errorf("with a mistake in line 40001: %v", err)
	}
}
