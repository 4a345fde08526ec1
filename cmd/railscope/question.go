package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/snapshot"
)

// A question keeps a fleet's result to some nodes, and perhaps to a time in the past.
type question struct {
	list, job, prometheus string
	from, to              time.Time
	// nodes is nil for the whole fleet.
	nodes []string
}

func (q *question) addFlags(clause *kingpin.CmdClause) {
	clause.Flag("for", "Show only what touches these nodes or the paths between them, and say whether the network is at fault.").
		PlaceHolder("HOSTLIST").StringVar(&q.list)
	clause.Flag("job", "The same, for the nodes of a Slurm job. For one that has ended it needs --prometheus.url.").
		PlaceHolder("ID").StringVar(&q.job)
	clause.Flag("prometheus.url", "The Prometheus that scrapes the nodes and the fleet, to answer for the past.").
		PlaceHolder("URL").StringVar(&q.prometheus)
	clause.Flag("from", "The start of that time: '2026-03-01 22:00' in local time, RFC 3339, or 12h for so long ago.").
		PlaceHolder("TIME").SetValue(parser{flag: "from", set: moment(&q.from)})
	clause.Flag("to", "Its end. The default is now.").PlaceHolder("TIME").SetValue(parser{flag: "to", set: moment(&q.to)})
}

func moment(into *time.Time) func(string) error {
	return func(text string) error {
		if ago, err := model.ParseDuration(strings.TrimPrefix(strings.TrimPrefix(text, "now"), "-")); err == nil || text == "now" {
			*into = time.Now().Add(-time.Duration(ago)).UTC()
			return nil
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
			if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
				*into = t.UTC()
				return nil
			}
		}
		return fmt.Errorf("%q is not a time such as '2026-03-01 22:00', or 12h for so long ago", text)
	}
}

func (q *question) resolve(ctx context.Context) (err error) {
	if q.nodes, err = fleet.Hosts(q.list); err != nil {
		return fmt.Errorf("--for: %w", err)
	}
	if q.job != "" {
		if q.nodes != nil {
			return errors.New("give --for or --job, not both")
		}
		job, err := fleet.LookUpJob(ctx, q.job)
		if err != nil {
			return fmt.Errorf("--job: %w", err)
		}
		q.nodes = job.Nodes
		if !job.End.IsZero() {
			q.from, q.to = cmp.Or(q.from, job.Start), cmp.Or(q.to, job.End)
		}
	}
	switch {
	case q.from.IsZero() && !q.to.IsZero():
		return errors.New("--to needs --from")
	case q.from.IsZero():
		return nil
	case q.prometheus == "":
		return errors.New("the fleet stores nothing, so a time in the past, or a job that has ended, needs --prometheus.url")
	case q.nodes == nil:
		return errors.New("--from needs --for or --job")
	}
	q.to = cmp.Or(q.to, time.Now().UTC())
	if q.to.Before(q.from) {
		return errors.New("--to is before --from")
	}
	return nil
}

func (q *question) askPrometheus(ctx context.Context) (*snapshot.Fleet, error) {
	if address, err := url.Parse(q.prometheus); err != nil || address.Host == "" {
		return nil, errors.New("--prometheus.url: it is not a URL such as http://prometheus:9090")
	}
	client, err := api.NewClient(api.Config{Address: q.prometheus})
	if err != nil {
		return nil, fmt.Errorf("--prometheus.url: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	result, err := fleet.History{API: prometheus.NewAPI(client), Nodes: q.nodes, From: q.from, To: q.to}.Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("--prometheus.url: %w", err)
	}
	return result, nil
}
