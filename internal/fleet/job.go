package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Job is where and when a Slurm job has run.
type Job struct {
	Nodes []string
	// End is zero while it runs.
	Start, End time.Time
}

// LookUpJob asks the controller, which knows a job until a few minutes after its end, and then the accounting.
func LookUpJob(ctx context.Context, id string) (Job, error) {
	if !regexp.MustCompile(`^\d+([_+]\d+)?$`).MatchString(id) {
		return Job{}, fmt.Errorf("%q is not a job's number", id)
	}
	var errs []error
	for _, command := range [][]string{
		{"squeue", "--noheader", "--states=all", "--format=%N|%S|%e|%T", "--jobs=" + id},
		{"sacct", "--noheader", "--allocations", "--parsable2", "--format=NodeList,Start,End,State", "--jobs=" + id},
	} {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...) //nolint:gosec // the id is digits
		var complaint strings.Builder
		cmd.Env, cmd.Stderr = append(os.Environ(), "SLURM_TIME_FORMAT=%s"), &complaint
		out, err := cmd.Output()
		if err == nil && len(out) > 0 {
			return parseJob(string(out))
		} else if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w %s", command[0], err, strings.TrimSpace(complaint.String())))
		}
	}
	return Job{}, fmt.Errorf("job %s is not known to Slurm%s", id, strings.ReplaceAll(fmt.Sprint(" ", errs), " []", ""))
}

// parseJob takes the last line, which is the last run of a job that was requeued.
func parseJob(out string) (job Job, err error) {
	lines := strings.Split(strings.TrimSpace(out), "\n")
	fields := strings.Split(lines[len(lines)-1], "|")
	if len(fields) != 4 {
		return job, errors.New("the answer of Slurm is not its nodes, start, end and state")
	}
	start, err := strconv.ParseInt(fields[1], 10, 64)
	if err != nil || fields[0] == "" || strings.HasPrefix(fields[0], "None") {
		return job, errors.New("the job has not started")
	}
	job.Start = time.Unix(start, 0).UTC()
	// A running job's end is its time limit.
	if end, err := strconv.ParseInt(fields[2], 10, 64); err == nil &&
		!regexp.MustCompile(`^(RUNNING|SUSPENDED|CONFIGURING)`).MatchString(fields[3]) {
		job.End = time.Unix(end, 0).UTC()
	}
	job.Nodes, err = Hosts(fields[0])
	return job, err
}
