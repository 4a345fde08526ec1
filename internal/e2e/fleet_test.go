//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

func TestSixtyFourNodes(t *testing.T) {
	const nodes, rails = 64, 4
	router := plainCluster(t, 2, "n", nodes, rails)
	hosts := writeFile(t, "hosts", fmt.Sprintf("\ufeff# all nodes\r\n198.19.2.[1-%d] slots=8\r\n", nodes))
	log := filepath.Join(t.TempDir(), "log")
	start := func(n int) *exporter {
		devices := "rail0,rail1,rail2,rail3"
		if n == 9 { // a node of another build
			devices = "rail0,rail1"
		}
		return startExporter(t, fmt.Sprint("n", n), fmt.Sprint("198.19.2.", n), log, t.TempDir(),
			"--peer.file", hosts, "--rail.devices", devices, "--probe.interval", "2s", "--probe.timeout", "500ms")
	}
	var all []*exporter
	for n := 1; n <= nodes; n++ {
		all = append(all, start(n))
	}
	settled := []claim{is(nodes-1, "peers_known"), is(3, "matrix_shape", `shape="full"`), shape("udp", "full"), noWarning()}
	probers := map[string]int{}
	for _, e := range all {
		for _, line := range e.await(t, patience, settled...).match("matrix_shape", `method="udp"`, `shape="full"`) {
			probers[regexp.MustCompile(`peer="(\w+)"`).FindStringSubmatch(line)[1]]++
		}
	}
	if len(probers) != nodes {
		t.Errorf("only %d nodes are probed", len(probers))
	}

	for i, e := range all {
		e.terminate(t)
		all[i] = start(i + 1)
		all[i].await(t, patience, is(3, "matrix_shape", `shape="full"`))
	}
	for _, e := range all {
		e.await(t, patience, settled...)
	}
	if content, _ := os.ReadFile(log); regexp.MustCompile(anyWarning + "|panic").Match(content) {
		t.Fatalf("starting or restarting raised a warning:\n%s", regexp.MustCompile("(?m)^.*("+anyWarning+"|panic).*$").Find(content))
	}

	// Every node gets its turn, eight at a time, with the link left up.
	for first := 1; first <= 8; first++ {
		var ports []string
		for n := first; n <= nodes; n += 8 {
			ports = append(ports, fmt.Sprintf("n%dr%d", n, first%2))
		}
		set := "{" + strings.Join(ports, ", ") + "}"
		repair := new(lab).inject(t, fault{{router, "prerouting", "iifname " + set}, {router, "forward", "oifname " + set}})
		for n := first; n <= nodes; n += 8 {
			all[(n+nodes-2)%nodes].await(t, patience, finding(`kind="port_dead"`, label("suspect", fmt.Sprint("n", n)), label("rail", first%2)))
		}
		repair()
	}
}

func TestAStrangerGetsNothing(t *testing.T) {
	plainCluster(t, 3, "tls", 2, 2)
	folder := t.TempDir()
	sh(t, `cd %s; for name in cluster stranger; do
		openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \
			-addext subjectAltName=DNS:railscope -keyout $name.key -out $name.crt; done
		cat >web.yml <<'END'
tls_server_config: {cert_file: cluster.crt, key_file: cluster.key, client_ca_file: cluster.crt,
  client_auth_type: RequireAndVerifyClientCert}
basic_auth_users: {peer: '%s'}
END
		cat >peer.yml <<END
tls_config: {ca_file: cluster.crt, cert_file: cluster.crt, key_file: cluster.key, server_name: railscope}
basic_auth: {username: peer, password: rails}
END`, folder, hashOf(t, "rails"))
	flags := []string{
		"--peer", "198.19.3.[1-2]", "--rail.devices", "rail0,rail1", "--web.config.file", folder + "/web.yml", "--peer.http-config",
		folder + "/peer.yml",
	}
	for n := 1; n <= 2; n++ {
		startExporter(t, fmt.Sprint("tls", n), fmt.Sprint("198.19.3.", n), folder+"/log", t.TempDir(), flags...)
	}
	curl := func(options, path string) string {
		return sh(t, "cd %s; curl --silent --noproxy '*' --cacert cluster.crt --resolve railscope:14791:198.19.3.2 %s "+
			"https://railscope:14791%s || true", folder, options, path)
	}
	const member = "--cert cluster.crt --key cluster.key --user peer:rails"
	eventually(t, patience, func() error {
		return is(1, "matrix_shape", `method="udp"`, `shape="full"`)(metrics(curl(member, "/metrics")))
	})
	if !strings.Contains(curl(member, "/api/v1/node"), `"token"`) {
		t.Error("a member gets no token")
	}
	for _, stranger := range []string{"--user peer:rails", "--cert stranger.crt --key stranger.key --user peer:rails",
		"--cert cluster.crt --key cluster.key --user peer:guess"} {
		for _, answer := range []string{curl(stranger, "/api/v1/node"), curl(stranger+" --data {}", "/api/v1/rc"),
			curl(stranger+" --data {}", "/api/v1/annex")} {
			if answer != "" && !strings.HasPrefix(answer, "Unauthorized") {
				t.Errorf("with %s, a stranger gets %q", stranger, answer)
			}
		}
	}
	check := "nsenter --net=/run/netns/tls1 %s check --node.name tls1 --peer 198.19.3.2 --rail.devices rail0,rail1 %s || true"
	if with, without := sh(t, check, binary, "--peer.http-config "+folder+"/peer.yml"),
		sh(t, check, binary, ""); !strings.Contains(with, "IP (udp): full") || !strings.Contains(without, "peer_unreachable") {
		t.Errorf("a check says\n%s\nand with no credentials\n%s", with, without)
	}
}

func hashOf(t *testing.T, password string) []byte {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	return hash
}
