package run

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/formats/mori"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
)

const savedRun = "../../testdata/runs/version-1/run.json"

func readFile(tb testing.TB, path string) string {
	tb.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

func sample(tb testing.TB, name string) string {
	tb.Helper()
	return readFile(tb, "../../testdata/mori/rail-only/"+name)
}

// conclude takes file names and contents in turn.
func conclude(t *testing.T, files ...string) (*snapshot.Result, error) {
	t.Helper()
	folder := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(folder, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runs, err := Load([]string{folder})
	if err != nil {
		return nil, err
	}
	r := Conclude(runs[0].Run, "")
	report.HTML(runs[0].Run, r)
	return r, nil
}

// A run that a user has saved must open, whole, for ever. Never rewrite this file.
func TestAVersion1RunOpensWhole(t *testing.T) {
	runs, err := Load([]string{savedRun})
	if err != nil {
		t.Fatal(err)
	}
	var saved, kept map[string]any
	again, _ := json.Marshal(runs[0].Run)
	if json.Unmarshal([]byte(readFile(t, savedRun)), &saved) != nil || json.Unmarshal(again, &kept) != nil {
		t.Fatal("the run is not JSON")
	}
	saved["version"] = float64(snapshot.RunVersion)
	if diff := cmp.Diff(saved, kept); diff != "" {
		t.Errorf("(-saved +kept):\n%s", diff)
	}
	r := Conclude(runs[0].Run, "")
	if r.Verdict != classify.RDMARailOnly || !r.Confirmed || len(r.Matrices) != 10 || len(r.Sweeps) != 8 ||
		r.Findings[0].Tier != classify.TierSpine || r.Health != classify.HealthFailed {
		t.Errorf("it reads as\n%s", report.Verbose.Result(r))
	}
	if status := Conclude(runs[0].Run, classify.RDMARailOnly).Health; status != classify.HealthOK {
		t.Errorf("with its verdict expected, the status is %s", status)
	}
}

func TestMoriFiles(t *testing.T) {
	result, matrix, a, b := sample(t, "result.txt"), sample(t, "matrix.txt"), sample(t, "addrs.gpu-a.lab"), sample(t, "addrs.gpu-b.lab")
	edit := func(text, pattern, with string) string {
		return regexp.MustCompile(pattern).ReplaceAllString(text, with)
	}
	noPing := edit(result, `OK( +cross)`, "FAIL$1")
	// gpu-b has lost rail 1, so its later rails have moved up.
	shifted := edit(edit(matrix, `(?s)src.dst.*totals`, "src\\dst r0 r1 r2\nr0 OK -- --\nr1 -- -- --\nr2 -- OK --\nr3 -- -- OK\ntotals"),
		"B=4", "B=3")
	short := "0 ionic_0 enp0s0 fd10:100::2\n1 ionic_2 enp2s0 fd10:300::2\n2 ionic_3 enp3s0 fd10:400::2\n"
	for name, c := range map[string]struct {
		files   []string
		verdict classify.Verdict
		says    string
	}{
		"one cell and one control": {[]string{"result.txt", result}, classify.RDMARailOnly, "rests on one cross-rail RDMA cell"},
		"ping fails too":           {[]string{"result.txt", noPing}, classify.RailOnly, "rests on one cross-rail RDMA cell"},
		"no ping rows":             {[]string{"result.txt", edit(result, `(?m)^rail\d.*\n`, "")}, classify.RailOnly, ""},
		"the cell passes":          {[]string{"result.txt", edit(result, "UNREACH", "REACH")}, classify.FullMesh, "rests on one"},
		"the last line wins": {
			[]string{"result.txt", edit(result, "DONE", "cross-rail A.ionic_0 -> B.rail1 : REACHABLE\nDONE")}, classify.FullMesh, "",
		},
		"the control fails":       {[]string{"result.txt", edit(result, ": REACH", ": UNREACH")}, classify.Inconclusive, "control failed"},
		"the cell's rail is dead": {[]string{"result.txt", edit(result, `(rail1 +)OK`, "${1}FAIL")}, classify.Inconclusive, ""},
		"ping shows planes": {
			[]string{"result.txt", edit(noPing, `(rail0\S+ +rail2|rail2\S+ +rail0|rail1\S+ +rail3|rail3\S+ +rail1) +FAIL`, "$1 OK")},
			classify.Inconclusive, "",
		},
		"RDMA skipped": {
			[]string{"result.txt", edit(result, `(?s)### RDMA.*UNREACHABLE`, "### RDMA: SKIPPED (ibv_rc_pingpong not found or no rails)")},
			classify.Inconclusive, "not found",
		},
		"no DONE":          {[]string{"result.txt", edit(result, "DONE", "")}, classify.Inconclusive, "cut short"},
		"cut inside a row": {[]string{"matrix.txt", edit(matrix, `(?s)(\nr2 +-- +-).*`, "$1")}, classify.Inconclusive, "cut short"},
		"against itself": {
			[]string{"result.txt", edit(result, "target=gpu-b", "target=gpu-a")}, classify.Inconclusive, "against itself",
		},
		"a matrix": {[]string{"matrix.txt", matrix}, classify.RailOnly, "no control, but reports success with 106"},
		"a whole folder": {
			[]string{"matrix.txt", matrix, "result.txt", result, "addrs.gpu-a.lab", a, "addrs.gpu-b.lab", b}, classify.RDMARailOnly,
			"ionic_3→ionic_3",
		},
		"no ibv_rc_pingpong": {[]string{"matrix.txt", edit(matrix, `  OK`, "  --")}, classify.Inconclusive, "control failed"},
		"aborted": {
			[]string{"matrix.txt", "cross-rail RDMA verification  node=a  job=1\nABORTED: need >=2 active RoCE rails, found 1.\n"},
			classify.Inconclusive, "need >=2",
		},
		"a NIC down": {
			[]string{"matrix.txt", shifted, "addrs.gpu-b.lab", short}, classify.RailOnly, "rail_down (tier nic, gpu-b.lab, rail 1)",
		},
		"a NIC down, and no addrs": {[]string{"matrix.txt", shifted}, classify.Inconclusive, "rails_unmatched"},
		"empty addrs":              {[]string{"matrix.txt", matrix, "addrs.gpu-b.lab", ""}, classify.RailOnly, "is empty"},
		"InfiniBand's addrs alone": {[]string{"addrs.n", "0 mlx5_0\n1 mlx5_1 ib1\n"}, classify.Inconclusive, "no measurement"},
	} {
		r, err := conclude(t, c.files...)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		text := report.Verbose.Result(r)
		if r.Verdict != c.verdict || r.Confirmed || !strings.Contains(strings.Join(strings.Fields(text), " "), c.says) ||
			strings.Contains(text, "is ruled out") {
			t.Errorf("%s: want %s, unconfirmed, and %q in\n%s", name, c.verdict, c.says, text)
		}
		// Saved by other hands, the files read the same.
		for i := 1; i < len(c.files); i += 2 {
			c.files[i] = "\ufeff" + strings.NewReplacer("\n", " \r\n\r\n", "  ", "\t").Replace(c.files[i])
		}
		if again, err := conclude(t, c.files...); err != nil || report.Verbose.Result(again) != text {
			t.Errorf("%s reads differently with CRLF, a mark and tabs: %v", name, err)
		}
	}
}

func TestUnreadableFilesAreNamedWithTheirLine(t *testing.T) {
	result, matrix := sample(t, "result.txt"), sample(t, "matrix.txt")
	for want, files := range map[string][]string{
		`result.txt:7: .*MAYBE`:            {"result.txt", strings.Replace(result, "UNREACHABLE", "MAYBE", 1)},
		`result.txt:11: .*from 0 to 63`:    {"result.txt", strings.Replace(result, "rail0(enp0s0)          rail0", "rail99(x) rail99", 1)},
		`result.txt:28: .*second run`:      {"result.txt", result + result},
		`matrix.txt:12: .*3 cells under 4`: {"matrix.txt", strings.Replace(matrix, "OK    --", "OK", 1)},
		`result.txt:1: not a run.json`:     {"result.txt", "hello"},
		`addrs.n:2: .*not an address`:      {"addrs.n", "0 a b 4 3 10.0.0.1\n1 a b 4 3 10.0.0\n"},
		`run.json:3: `:                     {"run.json", "{\n\"version\": 1,\n\"nodes\": [}"},
		`run.json:1: it has version 3`:     {"run.json", `{"version":3,"nodes":7}`},
		`run.json:1: .*not a run.json`:     {"run.json", `{"version":1,"verdict":"full_mesh"}`},
		`has no run.json`:                  {"notes", ""},
	} {
		if _, err := conclude(t, files...); !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const name = `<b>'$(x)\u001b[2J`
	runs := []Saved{{Name: name}, {Name: name}}
	for i := range runs {
		var err error
		if runs[i].Run, err = parseRun("", strings.NewReplacer("node1", name+"1", "rxe0", name).Replace(readFile(t, savedRun))); err != nil {
			t.Fatal(err)
		}
	}
	r := Conclude(runs[0].Run, "")
	r.Name = name
	for file, page := range Pages(runs, []*snapshot.Result{r, r}) {
		if strings.Contains(page, "<b>'") || !strings.Contains(page, "&lt;b&gt;") {
			t.Errorf("a name is markup in %s", file)
		}
	}
	if text := report.Verbose.Result(r); strings.Contains(text, "\x1b") || !strings.Contains(text, `NCCL_IB_HCA='=<b>'\''$(x)`) {
		t.Errorf("a name can act on a terminal or a shell:\n%s", text)
	}
}

func TestAnEarlierRunIsKept(t *testing.T) {
	out := t.TempDir()
	for _, want := range []string{out, out + "/run-2", out + "/run-3"} {
		s, err := Claim(out, &snapshot.Run{Version: 1, Source: snapshot.Railscope, Partial: true, Release: want})
		if err != nil || s.Folder != want {
			t.Fatalf("got %v, %v; want %s", s, err, want)
		}
	}
	// Even a run that is killed at once leaves a file that opens.
	runs, err := Load([]string{out})
	if err != nil || runs[0].Release != out || Conclude(runs[0].Run, "").Health != classify.HealthUnknown {
		t.Errorf("the first run is %+v: %v", runs, err)
	}
}

func exercise(t *testing.T, run *snapshot.Run) {
	t.Helper()
	r := Conclude(run, "")
	mori.Export(run)
	if text := report.Verbose.Result(r) + report.HTML(run, r); bytes.ContainsRune([]byte(text), 0x1b) {
		t.Error("an escape character reaches the output")
	}
}

func FuzzMori(f *testing.F) {
	f.Add(sample(f, "result.txt"), sample(f, "addrs.gpu-b.lab"))
	f.Add(sample(f, "matrix.txt"), "0 a b 10.0.0.1\n")
	f.Fuzz(func(t *testing.T, text, addrs string) {
		if run, err := mori.Read([]mori.File{{Path: "result.txt", Text: text}, {Path: "addrs.gpu-b.lab", Text: addrs}}); err == nil {
			exercise(t, run)
			if Conclude(run, "").Confirmed {
				t.Error("one tool confirms a verdict")
			}
		}
	})
}

func FuzzRun(f *testing.F) {
	const cell = `{"result":"pass","sent":9,"lost":4,"hops":4}`
	const node = `"rails":[{"state":"up","address":"10.0.0.1"},{"state":"up","address":"10.1.0.1"}]`
	const matrices = `"matrices":[{"method":"ud","cells":[[` + cell + `,{"result":"fail"}],[{"result":"fail"},` + cell + `]]}]`
	f.Add(`{"version":1,"source":"railscope","nodes":[{"rails":[{},{"rail":1}],"evidence":{"node":{"name":"a",` + node +
		`},"peers":[{"name":"b",` + node + `,` + matrices +
		`,"view":{"links":[{"peer":"c",` + matrices +
		`}]}}],"traces":[{"peer":"b","src_rail":0,"dst_rail":1,"packet":"roce","hops":["10.0.0.2",""]}],` +
		`"sweeps":[{"knob":"gid_index","peer":"b","dst_rail":1,"trials":[{"value":1,"control":"pass","cross":"pass"}]}],"bandwidth":{"peer":"b","rails_gbps":[1,9]}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if run, err := parseRun("", text); err == nil {
			exercise(t, run)
		}
	})
}
