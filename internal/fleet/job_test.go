package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAJobIsAllOfItsNodesAndRuns(t *testing.T) {
	for name, test := range map[string]struct{ squeue, sacct, restarts, want string }{
		"running":       {squeue: "gpu[1-2]|100|9000|RUNNING\n", sacct: "gpu[1-2]|100|Unknown|RUNNING", want: "[gpu1 gpu2] 100 -1;"},
		"heterogeneous": {squeue: "a|100|900|RUNNING\nb,c|100|900|RUNNING", want: "[a b c] 100 -1;"},
		"an array": {
			squeue: "|N/A|N/A|PENDING\n|5000|6000|PENDING\nc|300|900|RUNNING", sacct: "a|100|200|COMPLETED\nb|150|250|FAILED",
			want: "[a] 100 200;[b] 150 250;[c] 300 -1;",
		},
		"completing":             {squeue: "b|100|200|COMPLETING", sacct: "a,b|100|200|FAILED", want: "[a b] 100 200;"},
		"completing, no records": {squeue: "b|100|200|COMPLETING", want: "[b] 100 200;The job is completing"},
		"requeued":               {sacct: "a|1|2|NODE_FAIL\nb,c|100|200|CANCELLED by 1000\n", want: "[a] 1 2;[b c] 100 200;"},
		"requeued, and waiting":  {squeue: "|N/A|N/A|PENDING", sacct: "a|1|2|REQUEUED\nNone assigned|||PENDING", want: "[a] 1 2;"},
		"requeued, no records":   {squeue: "a|100|900|RUNNING", restarts: "1   \n", want: "[a] 100 -1;The job was requeued"},
		"waiting":                {squeue: "|N/A|N/A|PENDING", want: "the job has not started"},
		"cancelled early":        {sacct: "None assigned|100|100|CANCELLED", want: "the job has not started"},
		"another answer":         {squeue: "slurm_load_jobs error", want: "the answer of Slurm is not its nodes"},
		"unknown":                {want: "job 7 is not known to Slurm"},
	} {
		slurm := Slurm(func(_ context.Context, command string, args ...string) (string, error) {
			switch {
			case slices.Contains(args, "--Format=RestartCnt"):
				return test.restarts, nil
			case command == "squeue":
				return test.squeue, nil
			case test.sacct == "" || !slices.Contains(args, "--duplicates"):
				return "", errors.New("accounting is off")
			default:
				return test.sacct, nil
			}
		})
		job, err := slurm.LookUp(t.Context(), "7")
		got := ""
		for _, r := range job.Runs {
			got += fmt.Sprint(r.Nodes, r.Start.Unix(), max(-1, r.End.Unix()), ";")
		}
		got += job.Gap
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, test.want) || strings.HasSuffix(test.want, ";") && got != test.want {
			t.Errorf("%s: %s", name, got)
		}
	}
	if _, err := Slurm(nil).LookUp(t.Context(), "--all"); err == nil {
		t.Error("an option is taken for a job")
	}
}

func FuzzJob(f *testing.F) {
	f.Add("gpu[1-2]|100|9000|COMPLETED\n")
	f.Fuzz(func(t *testing.T, out string) {
		if job, err := parseJob(out); err == nil && (job.Runs[0].Start.IsZero() || job.Nodes() == nil) {
			t.Errorf("%q is a job with nothing", out)
		}
	})
}

func TestAJobsOutputFiles(t *testing.T) {
	slurm := Slurm(func(context.Context, string, ...string) (string, error) {
		return "JobId=7 JobName=x\n   StdErr=/a b/7.out\n   StdIn=/dev/null\n   StdOut=/a b/7.out\n\nJobId=8\n   StdOut=/tmp/8.out\n", nil
	})
	if got := slurm.OutputFiles(t.Context(), "7"); !slices.Equal(got, []string{"/a b/7.out", "/tmp/8.out"}) {
		t.Error(got)
	}
}
