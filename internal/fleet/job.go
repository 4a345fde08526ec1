package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/text/natural"
	"github.com/railscope/railscope/internal/text/textfile"
)

// A Run is some nodes that have worked together, for some time.
type Run struct {
	Nodes []string
	// End is zero while it goes on.
	Start, End time.Time
	// completing is set while Slurm releases its nodes, and the controller lists only those that are left.
	completing bool
}

// A Job is where and when a Slurm job has run: each of its tasks, and each time that it was requeued.
type Job struct {
	// Runs is oldest first.
	Runs []Run
	// Gap is a sentence on what Slurm has not told, if anything.
	Gap string
}

// Nodes returns those of all runs.
func (j Job) Nodes() []string { return nodesOf(j.Runs) }

// Active reports whether the job still has nodes.
func (j Job) Active() bool {
	return slices.ContainsFunc(j.Runs, func(r Run) bool { return r.End.IsZero() || r.completing })
}

// HasPast reports whether any of its runs has ended.
func (j Job) HasPast() bool {
	return slices.ContainsFunc(j.Runs, func(r Run) bool { return !r.End.IsZero() })
}

// End returns that of the last run, or now while any goes on.
func (j Job) End(now time.Time) time.Time {
	if slices.ContainsFunc(j.Runs, func(r Run) bool { return r.End.IsZero() }) {
		return now
	}
	return endOf(j.Runs)
}

// Now returns the nodes of the runs that are active, and whether there have been others.
func (j Job) Now() (nodes []string, others bool) {
	active := slices.DeleteFunc(slices.Clone(j.Runs), func(r Run) bool { return !r.End.IsZero() && !r.completing })
	return nodesOf(active), len(active) < len(j.Runs)
}

func nodesOf(runs []Run) (nodes []string) {
	for _, r := range runs {
		nodes = append(nodes, r.Nodes...)
	}
	slices.SortFunc(nodes, natural.Compare)
	return slices.Compact(nodes)
}

// A Slurm runs one of its commands, and returns what that prints.
type Slurm func(ctx context.Context, command string, args ...string) (string, error)

// RunSlurm is the Slurm of this machine.
func RunSlurm(ctx context.Context, command string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, command, args...) //nolint:gosec // the only text of the user's is a job's number
	var complaint strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "SLURM_TIME_FORMAT=%s"), &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w %s", command, err, strings.TrimSpace(complaint.String()))
	}
	return string(out), nil
}

// LookUp asks both the controller, which knows a job's last run until a few minutes after its end, and the accounting.
func (slurm Slurm) LookUp(ctx context.Context, id string) (Job, error) {
	if !regexp.MustCompile(`^\d+([_+]\d+)?$`).MatchString(id) {
		return Job{}, fmt.Errorf("%q is not a job's number", id)
	}
	queued, queueErr := slurm(ctx, "squeue", "--noheader", "--states=all", "--format=%N|%S|%e|%T", "--jobs="+id)
	accounted, accountErr := slurm(ctx, "sacct", "--noheader", "--allocations", "--duplicates", "--parsable2",
		"--format=NodeList,Start,End,State", "--jobs="+id)
	if strings.TrimSpace(queued+accounted) == "" {
		return Job{}, errors.Join(fmt.Errorf("job %s is not known to Slurm", id), queueErr, accountErr)
	}
	job, err := parseJob(queued + "\n" + accounted)
	if err != nil || strings.TrimSpace(accounted) != "" {
		return job, err
	}
	restarts, _ := slurm(ctx, "squeue", "--noheader", "--states=all", "--Format=RestartCnt", "--jobs="+id)
	switch {
	case regexp.MustCompile(`(?m)^\s*[1-9]\d*\s*$`).MatchString(restarts):
		job.Gap = "The job was requeued, and Slurm's accounting does not give its earlier runs."
	case slices.ContainsFunc(job.Runs, func(r Run) bool { return r.completing }):
		job.Gap = "The job is completing, and Slurm's accounting does not give the nodes that it has released."
	}
	return job, nil
}

// parseJob makes one run of the lines with one start: the components of a heterogeneous job, and what both commands say of it.
func parseJob(out string) (job Job, err error) {
	for _, line := range textfile.Lines(out) {
		r, err := parseRun(line)
		if err != nil {
			return Job{}, err
		}
		k := slices.IndexFunc(job.Runs, func(other Run) bool { return other.Start.Equal(r.Start) })
		switch {
		case r.Start.IsZero():
		case k < 0:
			job.Runs = append(job.Runs, r)
		default:
			job.Runs[k] = job.Runs[k].with(r)
		}
	}
	job.Runs = slices.DeleteFunc(job.Runs, func(r Run) bool { return len(r.Nodes) == 0 })
	if len(job.Runs) == 0 {
		return Job{}, errors.New("the job has not started")
	}
	slices.SortFunc(job.Runs, func(a, b Run) int { return a.Start.Compare(b.Start) })
	return job, nil
}

func (r Run) with(other Run) Run {
	r.Nodes, r.completing = nodesOf([]Run{r, other}), r.completing || other.completing
	if !r.End.IsZero() && (other.End.IsZero() || other.End.After(r.End)) {
		r.End = other.End
	}
	return r
}

// parseRun gives no start to one that waits.
func parseRun(line string) (r Run, err error) {
	fields := strings.Split(line, "|")
	if len(fields) != 4 {
		return r, errors.New("the answer of Slurm is not its nodes, start, end and state")
	}
	nodes, state := fields[0], fields[3]
	start, err := strconv.ParseInt(fields[1], 10, 64)
	if err != nil || start <= 0 || strings.HasPrefix(nodes, "None") || state == "PENDING" {
		return Run{}, nil //nolint:nilerr // Slurm writes N/A or Unknown
	}
	r.Start, r.completing = time.Unix(start, 0).UTC(), state == "COMPLETING"
	// A running job's end is its time limit.
	running := slices.Contains([]string{"RUNNING", "SUSPENDED", "STOPPED", "CONFIGURING"}, state)
	if end, err := strconv.ParseInt(fields[2], 10, 64); err == nil && !running {
		r.End = time.Unix(max(start, end), 0).UTC()
	}
	r.Nodes, err = peer.Hosts(nodes)
	return r, err
}

// OutputFiles returns those of a job, while the controller knows it.
func (slurm Slurm) OutputFiles(ctx context.Context, id string) (paths []string) {
	shown, _ := slurm(ctx, "scontrol", "show", "job", id) // a job that it has forgotten has none
	for _, f := range regexp.MustCompile(`(?m)^\s*Std(?:Out|Err)=(/.*?)\s*$`).FindAllStringSubmatch(shown, -1) {
		if !slices.Contains(paths, f[1]) {
			paths = append(paths, f[1])
		}
	}
	return paths
}
