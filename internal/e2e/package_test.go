//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

// TestPackages reads what make dist has built. The lab's guests run the binary of the same .deb.
func TestPackages(t *testing.T) {
	aside(t)
	dist := sh(t, "realpath %s/dist", root)
	if sums := sh(t, "cd %s; sha256sum --check SHA256SUMS", dist); strings.Count(sums, ": OK") != 6 {
		t.Errorf("the files are\n%s", sums)
	}
	for pattern, machine := range map[string]string{"amd64": "3e", "arm64": "b7"} {
		for _, unpack := range []string{"dpkg --fsys-tarfile *%s.deb | tar -xO ./usr/bin/railscope",
			"tar -xzOf *%s.tar.gz --wildcards '*/bin/railscope'"} {
			if got := sh(t, "cd %s; "+unpack+" | tail -c +19 | head -c 1 | od -An -tx1", dist, pattern); got != machine {
				t.Errorf("%s holds a program for machine %s", unpack, got)
			}
		}
	}
	if files := sh(t, "rpm --query --list --package %s/*x86_64.rpm; rpm --query --configfiles --package %[1]s/*aarch64.rpm",
		dist); !strings.Contains(files, "/usr/bin/railscope\n") ||
		!strings.Contains(files, "/railscope.service\n") || !strings.HasSuffix(files, "\n/etc/default/railscope") {
		t.Errorf("the .rpm holds\n%s", files)
	}

	// dpkg installs it for real, over layers that end with the shell.
	out := sh(t, `cd %s; unshare --mount sh -ec '
		for folder in usr etc var; do mkdir $folder $folder.work
			mount -t overlay overlay -o lowerdir=/$folder,upperdir=$folder,workdir=$folder.work /$folder; done
		dpkg --install %s/*amd64.deb
		railscope --version
		%s railscope demo --once --scenario rail-only --web.listen-address 127.0.0.1:0
		systemd-analyze verify /usr/lib/systemd/system/railscope*.* --man=no 2>&1 | sed "s/^/complaint: /"
		systemd-analyze security --offline=true --threshold=25 /usr/lib/systemd/system/railscope.service | tail -n 1
		systemctl enable railscope.service 2>&1
		grep -x PartOf=openibd.service /usr/lib/systemd/system/railscope.service
		promtool check rules /usr/share/railscope/alerts/*.yml
		bash -n /usr/share/bash-completion/completions/railscope
		ls /usr/share/railscope/dashboards /etc/default/railscope
		zcat /usr/share/man/man1/railscope.1.gz
		dpkg --purge railscope
		test ! -e /usr/bin/railscope'`, t.TempDir(), dist, asNobody)
	version := sh(t, "%s --version | head -n 1", binary)
	for _, text := range []string{version, "Verdict: rail_only", "Overall exposure level", "railscope-fleet.json", ".TH railscope 1",
		"peer.http-config", "openibd.service.wants/railscope.service"} {
		if !strings.Contains(out, text) || strings.Contains(out, "complaint") || strings.Contains(version, "version ,") {
			t.Fatalf("%q is missing, or systemd complains, in\n%s", text, out)
		}
	}
	_, score, _ := strings.Cut(out, "Overall exposure level")
	t.Log(strings.Fields(score)[:3])
	if level := strings.Fields(score)[2]; len(level) != 3 || level > "2.5" {
		t.Errorf("the unit's exposure is %s", level)
	}
}

func TestInstallHonoursItsFolders(t *testing.T) {
	aside(t)
	stage := t.TempDir()
	sh(t, `make --directory %s install DESTDIR=%s PREFIX=/opt/r; cd %[2]s
		grep -x 'ExecStart=/opt/r/bin/railscope serve' opt/r/lib/systemd/system/railscope.service
		test -x opt/r/bin/railscope -a -x opt/r/libexec/railscope/railscope-audit
		echo mine >etc/default/railscope; cd -; make --directory %[1]s install DESTDIR=%[2]s PREFIX=/opt/r; grep -x mine %[2]s/etc/default/railscope`, root, stage)
}

func TestAFreshCloneRunsTheDemo(t *testing.T) {
	aside(t)
	out := sh(t, "git clone --quiet %s %s; make --directory %[2]s demo ARGS='--once --web.listen-address 127.0.0.1:0'", root, t.TempDir())
	if lacks(out, []string{"The fleet http.* Health: ok .* CRITICAL link_dead"}) != nil {
		t.Errorf("the demo says\n%s", out)
	}
}
