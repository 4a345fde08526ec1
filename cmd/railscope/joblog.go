package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/formats/joblog"
	"github.com/railscope/railscope/internal/snapshot"
)

// A jobOutput is the log that a question starts from.
type jobOutput struct {
	joblog.Log
	// written is when its last file was.
	written time.Time
}

func (o *jobOutput) read(path string) (err error) {
	file, written := os.Stdin, time.Now()
	if path != "-" && path != "" { // as kingpin reads a lone dash
		if file, err = os.Open(path); err != nil { //nolint:gosec // the user names the file, or the job
			return err
		}
		defer file.Close()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		written = info.ModTime()
	}
	if written.After(o.written) {
		o.written = written
	}
	return o.Read(file)
}

// span returns the time before the first error, or else before the file's end.
func (o *jobOutput) span(now time.Time) (from, to time.Time) {
	// lead holds NCCL's retries and PyTorch's time-out of 10 minutes, after which a job writes its last.
	const lead, retries = 15 * time.Minute, 2 * time.Minute
	for _, e := range o.Errors {
		if !e.Time.IsZero() && (to.IsZero() || e.Time.Before(to)) {
			to = e.Time
		}
	}
	if to.IsZero() || to.After(now) {
		to = o.written
		return to.Add(-lead).UTC(), to.UTC()
	}
	return to.Add(-retries).UTC(), to.UTC()
}

// readLogs takes those of --job.log, or else the job's own where they can be read.
func (q *question) readLogs(ctx context.Context) error {
	output := &jobOutput{}
	for _, path := range q.logFiles {
		if err := output.read(path); err != nil {
			return fmt.Errorf("--job.log: %w", err)
		}
		q.log = output
	}
	if q.logFiles != nil || q.job == "" {
		return nil
	}
	for _, path := range fleet.Slurm(fleet.RunSlurm).OutputFiles(ctx, q.job) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && output.read(path) == nil {
			q.log = output
		}
	}
	return nil
}

// answerNow keeps a reading to the question's nodes, or to those of its log.
func (q *question) answerNow(result *snapshot.Fleet, reading *snapshot.FleetReading) *snapshot.Fleet {
	const lately = 5 * time.Minute
	if q.log == nil {
		return q.doubt(fleet.For(result, q.nodes))
	}
	var directory fleet.Directory
	directory.AddFleet(result, reading)
	placed := directory.Place(&q.log.Log)
	if q.nodes == nil {
		q.nodes = placed.Nodes()
	}
	if _, ended := q.log.span(result.Time); q.job == "" && result.Time.Sub(ended) > lately {
		q.doubts = append(q.doubts, "The findings are those of now, and the log is older. --prometheus.url gives those of its time.")
	}
	answer := withoutNodes(result.Time)
	if len(q.nodes) > 0 {
		answer = q.doubt(fleet.For(result, q.nodes))
	}
	placed.Join(answer)
	return answer
}

// answerThen does the same from Prometheus. The directory may hold what the nodes say now.
func (q *question) answerThen(ctx context.Context, history fleet.History, directory *fleet.Directory) (*snapshot.Fleet, error) {
	var placed *fleet.JobLog
	last := &history.Runs[len(history.Runs)-1]
	if q.log != nil {
		if err := directory.AddScraped(ctx, history, last.End); err != nil {
			return nil, err
		}
		placed = directory.Place(&q.log.Log)
	}
	if last.Nodes == nil && placed != nil {
		last.Nodes = placed.Nodes()
	}
	answer, err := withoutNodes(last.End), error(nil)
	if len(last.Nodes) > 0 {
		if answer, err = history.Read(ctx); err != nil {
			return nil, err
		}
	}
	if placed != nil {
		placed.Join(answer)
	}
	return q.doubt(answer), nil
}

func withoutNodes(at time.Time) *snapshot.Fleet {
	return &snapshot.Fleet{
		Version: snapshot.Version, Time: at, Nodes: []snapshot.FleetNode{}, Switches: []snapshot.FleetSwitch{},
		Links: []snapshot.FleetLink{}, Findings: []classify.Finding{}, For: &snapshot.Scope{Answer: snapshot.NotKnown},
		Notes: []string{"The log names no node that is known. Give the job's with --for or --job."},
	}
}

var errLogWithoutPeers = errors.New("--job.log needs --peer, --fabric.map or --prometheus.url; no address from a log is contacted")
