package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/snapshot"
)

// A question keeps a fleet's result to some nodes, and perhaps to a time in the past.
type question struct {
	job                             string
	prometheus, httpConfig, cluster string
	from, to                        period
	// nodes is nil for the whole fleet, and runs for the present.
	nodes []string
	runs  []fleet.Run
	// log is nil if there is none.
	logFiles []string
	log      *jobOutput
	// doubts are the reasons for which the answer cannot be no.
	doubts []string
}

func (q *question) addFlags(clause *kingpin.CmdClause) {
	moment := func(into *period) func(string) error {
		return func(text string) (err error) {
			*into, err = parsePeriod(text, time.Now())
			return err
		}
	}
	clause.Flag("for", "Show only what touches these nodes or the paths between them, and say whether the network is at fault.").
		PlaceHolder("HOSTLIST").SetValue(parser{flag: "for", set: q.setNodes})
	clause.Flag("job", "The same, for the nodes of a Slurm job. For one that has ended it needs --prometheus.url.").
		PlaceHolder("ID").SetValue(parser{flag: "job", set: q.setJob})
	clause.Flag("job.log", "A job's output, or - for standard input. Its errors from NCCL give the nodes, the ports and the time. "+
		"Repeatable.").PlaceHolder("FILE").StringsVar(&q.logFiles)
	clause.Flag("prometheus.url", "The Prometheus that scrapes the nodes and the fleet, to answer for the past.").
		PlaceHolder("URL").StringVar(&q.prometheus)
	clause.Flag("prometheus.http-config", "TLS, authentication and headers towards it, in the form of Prometheus's http_config.").
		PlaceHolder("FILE").StringVar(&q.httpConfig)
	clause.Flag("prometheus.cluster", "The value of the label cluster, where it holds several with the same node names.").
		PlaceHolder("NAME").StringVar(&q.cluster)
	clause.Flag("from", "The start of that time: '2026-03-01 22:00', in local time or with UTC or an offset, epoch seconds, "+
		"or 12h for so long ago. With no nodes to ask about, it ranks the parts by their faults.").
		PlaceHolder("TIME").SetValue(parser{flag: "from", set: moment(&q.from)})
	clause.Flag("to", "Its end. A date stands for the end of that day. The default is now.").
		PlaceHolder("TIME").SetValue(parser{flag: "to", set: moment(&q.to)})
}

// setNodes and setJob refuse an empty value, as from a script's unset variable. It would ask about the whole fleet.
func (q *question) setNodes(list string) (err error) {
	if q.nodes, err = peer.Hosts(list); err == nil && len(q.nodes) == 0 {
		return errors.New("it names no node")
	}
	return err
}

func (q *question) setJob(id string) error {
	q.job = id
	if id == "" {
		return errors.New("it names no job")
	}
	return nil
}

// asked reports whether there is a question about some nodes.
func (q *question) asked() bool { return q.nodes != nil || q.log != nil }

func (q *question) resolve(ctx context.Context, now time.Time) error {
	if q.job != "" {
		if q.nodes != nil {
			return errors.New("give --for or --job, not both")
		}
		job, err := fleet.Slurm(fleet.RunSlurm).LookUp(ctx, q.job)
		if err != nil {
			return fmt.Errorf("--job: %w", err)
		}
		q.takeJob(job, now)
	}
	if err := q.readLogs(ctx); err != nil {
		return err
	}
	return q.resolveTime(now)
}

func (q *question) resolveTime(now time.Time) error {
	if q.log != nil && q.job == "" && q.prometheus != "" && q.from.start.IsZero() && q.to.end.IsZero() {
		q.from.start, q.to.end = q.log.span(now)
	}
	from, to := q.from.start, cmp.Or(q.to.end, now)
	if to.After(now) {
		to = now
	}
	switch {
	case q.runs == nil && from.IsZero() && !q.to.end.IsZero():
		return errors.New("--to needs --from")
	case q.runs == nil && from.IsZero():
		return nil
	case q.prometheus == "":
		return errors.New("a time in the past, or a job that has ended, needs --prometheus.url")
	case q.runs != nil:
		return nil
	case from.After(now):
		return errors.New("--from is in the future")
	case !to.After(from):
		return errors.New("--to is not after --from")
	}
	q.runs = []fleet.Run{{Nodes: q.nodes, Start: from, End: to}}
	return nil
}

// takeJob asks about its runs if any has ended, and else about now. A time of the user's takes the place of the job's.
func (q *question) takeJob(job fleet.Job, now time.Time) {
	// settled is how long a dead part takes to be found.
	const settled = 30 * time.Second
	q.nodes = job.Nodes()
	if job.Gap != "" {
		q.doubts = append(q.doubts, job.Gap)
	}
	last := job.End(now)
	switch {
	case !q.from.start.IsZero(), !q.to.end.IsZero() && job.HasPast():
		q.from.start, q.to.end = cmp.Or(q.from.start, job.Runs[0].Start), cmp.Or(q.to.end, last)
	case !job.Active(), job.HasPast() && q.prometheus != "":
		for _, run := range job.Runs {
			run.End = cmp.Or(run.End, now)
			q.runs = append(q.runs, run)
		}
		if last.Before(now) && now.Sub(last) < settled {
			q.doubts = append(q.doubts, "The job has only just ended, and a fault of its last seconds may not have been found yet. Ask again.")
		}
	default:
		var earlier bool
		if q.nodes, earlier = job.Now(); earlier {
			q.doubts = append(q.doubts, "This is about now. The job also has runs that have ended, which --prometheus.url answers for.")
		}
	}
}

// doubt keeps an answer from being no, where the question has not been answered whole.
func (q *question) doubt(result *snapshot.Fleet) *snapshot.Fleet {
	for _, why := range q.doubts {
		fleet.Doubt(result, why)
	}
	return result
}

func (q *question) history() (fleet.History, error) {
	if address, err := url.Parse(q.prometheus); err != nil || address.Host == "" {
		return fleet.History{}, errors.New("--prometheus.url: it is not a URL such as http://prometheus:9090")
	}
	config := api.Config{Address: q.prometheus}
	if q.httpConfig != "" {
		credentials, err := nodeapi.LoadCredentials(q.httpConfig)
		if err != nil {
			return fleet.History{}, fmt.Errorf("--prometheus.http-config: %w", err)
		}
		config.RoundTripper = credentials
	}
	client, err := api.NewClient(config)
	if err != nil {
		return fleet.History{}, fmt.Errorf("--prometheus.url: %w", nodeapi.WithoutURL(err))
	}
	return fleet.History{API: prometheus.NewAPI(client), Cluster: q.cluster, Runs: q.runs}, nil
}
