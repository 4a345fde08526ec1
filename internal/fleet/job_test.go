package fleet

import (
	"fmt"
	"testing"
)

func TestSlurmsAnswers(t *testing.T) {
	for out, want := range map[string]string{
		"gpu[1-2]|100|9000|RUNNING\n":                      "[gpu1 gpu2] 100 -1 <nil>",
		"a|1|2|NODE_FAIL\nb,c|100|200|CANCELLED by 1000\n": "[b c] 100 200 <nil>",
		"a|100|Unknown|RUNNING":                            "[a] 100 -1 <nil>",
		"|N/A|N/A|PENDING":                                 "[] -1 -1 the job has not started",
		"None assigned|100|100|CANCELLED":                  "[] -1 -1 the job has not started",
		"slurm_load_jobs error":                            "[] -1 -1 the answer of Slurm is not its nodes, start, end and state",
	} {
		if job, err := parseJob(out); fmt.Sprint(job.Nodes, max(-1, job.Start.Unix()), max(-1, job.End.Unix()), err) != want {
			t.Errorf("%q: %+v, %v", out, job, err)
		}
	}
	if _, err := LookUpJob(t.Context(), "--all"); err == nil {
		t.Error("an option is taken for a job")
	}
}

func FuzzJob(f *testing.F) {
	f.Add("gpu[1-2]|100|9000|COMPLETED\n")
	f.Fuzz(func(t *testing.T, out string) {
		if job, err := parseJob(out); err == nil && job.Start.IsZero() && job.Nodes == nil {
			t.Errorf("%q is a job with nothing", out)
		}
	})
}
