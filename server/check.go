package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/canal-server/canal-server/instance"
	"github.com/canal-server/canal-server/instance/filter"
	"github.com/canal-server/canal-server/instance/snapshot"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/config"
	"github.com/canal-server/canal-server/internal/regex"
	"github.com/canal-server/canal-server/store/meta"
)

// Level says how much a finding matters.
type Level string

// The levels. After a Failure the destination would not run, or would halt.
const (
	Passed  Level = "ok"
	Warning Level = "warning"
	Failure Level = "failure"
)

// Finding is the outcome of one check. The message of a bad one ends in its remedy.
type Finding struct {
	Destination string `json:"destination,omitempty"`
	Subject     string `json:"subject"`
	Level       Level  `json:"level"`
	Message     string `json:"message"`
}

const (
	checkTime = 10 * time.Second
	// backlogTime is how long a check reads on from a cursor to see whether that would halt.
	backlogTime = 20 * time.Second
)

// Check tries the named destinations, or all of them, and changes nothing.
func Check(ctx context.Context, cfg *config.Server, names []string, report func(Finding)) {
	c := checker{cfg: cfg, report: report, log: slog.New(slog.DiscardHandler)}
	for _, warning := range cfg.Warnings {
		c.say("settings", Warning, "%s", warning)
	}
	if clientPort(cfg).isPrivate(cfg) && cfg.Mode == config.ModeTCP {
		c.say("settings", Warning, "the client port is open everywhere with no password, so only private peers are served; set canal.user and canal.passwd, or canal.allowed.peers")
	}
	if len(names) == 0 {
		var err error
		names, err = cfg.Names()
		c.passes("settings", err)
	}
	for _, c.name = range names {
		c.destination(ctx)
	}
}

type checker struct {
	cfg    *config.Server
	report func(Finding)
	log    *slog.Logger
	name   string
}

func (c checker) say(subject string, level Level, format string, args ...any) {
	c.report(Finding{Destination: c.name, Subject: subject, Level: level, Message: fmt.Sprintf(format, args...)})
}

func (c checker) passes(subject string, err error) bool {
	if err != nil {
		c.say(subject, Failure, "%v", err)
	}
	return err == nil
}

func (c checker) destination(ctx context.Context) {
	settings, err := c.cfg.Instance(c.name)
	if !c.passes("settings", err) {
		return
	}
	d, err := newDestination(settings, c.log)
	if !c.passes("settings", err) {
		return
	}
	for _, warning := range settings.Warnings {
		c.say("settings", Warning, "%s", warning)
	}
	if d.pump != nil {
		c.broker(ctx, d)
	}
	state, err := detach(ctx, c.cfg, settings, c.log)
	defer state.close()
	loaded := c.passes("cursor", err)
	var first *source.Server
	for i, from := range state.options.Sources {
		if server := c.source(ctx, from.Options, i > 0); i == 0 {
			first = server
		}
	}
	if first == nil {
		return
	}
	if state.options.IsPolled() {
		c.polled(state.options)
	} else {
		c.filters(ctx, first, state.options.Filter)
	}
	if len(state.saved) == 0 {
		state.saved = []meta.Record{{Client: meta.DefaultClient}}
	}
	for _, record := range state.saved {
		if loaded {
			c.backlog(ctx, first, state, record)
		}
	}
}

func (c checker) broker(ctx context.Context, d *destination) {
	for _, warning := range d.pump.Router.Warnings {
		c.say("routing", Warning, "%s", warning)
	}
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	if broker, err := d.pump.Connect(ctx, standalone); c.passes("broker", err) {
		broker.Close()
		c.say("broker", Passed, "%s answers", d.settings.Mode)
	}
}

// source returns nil for one that cannot be read.
func (c checker) source(ctx context.Context, options source.Options, isStandby bool) *source.Server {
	subject := map[bool]string{false: "source", true: "standby"}[isStandby]
	options.Timeout = min(options.Timeout, checkTime)
	server, err := source.Identify(ctx, options)
	if !c.passes(subject, err) {
		return nil
	}
	if options.SelectOnly {
		c.say(subject, Passed, "%s answers; it is polled, so it needs no binlog", options.Address)
		return server
	}
	oldest, err := server.Earliest(ctx) // which takes both replication grants
	if !c.passes(subject, err) {
		return nil
	}
	variables, err := server.Variables(ctx)
	if !c.passes(subject, err) {
		return nil
	}
	c.say(subject, Passed, "%s is version %s, and its binlog goes back to %s", options.Address, variables["version"],
		time.Unix(int64(oldest.FileCreated), 0).Format(time.DateTime))
	if format := variables["binlog_format"]; format != "ROW" {
		c.say(subject, Failure, "binlog_format is %s, so changes are logged without their rows; SET GLOBAL binlog_format = 'ROW', and put that in its configuration", format)
	}
	if image := variables["binlog_row_image"]; image != "FULL" {
		c.say(subject, Warning, "binlog_row_image is %s, so rows lack some columns; SET GLOBAL binlog_row_image = 'FULL'", image)
	}
	if isStandby && variables["log_replica_updates"] != "ON" && variables["log_slave_updates"] != "ON" {
		c.say(subject, Failure, "it does not log what it replicates; start it with log_replica_updates (log_slave_updates)")
	}
	seconds, _ := strconv.ParseFloat(variables["binlog_expire_logs_seconds"], 64) // a server may have either, or both
	days, _ := strconv.ParseFloat(variables["expire_logs_days"], 64)
	if kept := time.Duration(max(seconds, days*86400)) * time.Second; kept > 0 && kept < 72*time.Hour {
		remedy := "SET GLOBAL binlog_expire_logs_seconds = 604800"
		if _, has := variables["binlog_expire_logs_seconds"]; !has {
			remedy = "SET GLOBAL expire_logs_days = 7"
		}
		c.say(subject, Warning, "binlogs are kept for %s, so a longer outage loses changes; %s", kept, remedy)
	}
	return server
}

func (c checker) filters(ctx context.Context, server *source.Server, options filter.Options) {
	passing, _ := filter.New(options) // newDestination has compiled it
	everything, _ := filter.New(filter.Options{})
	tables, err := snapshot.Tables(ctx, server, ".*", everything)
	if !c.passes("filter", err) {
		return
	}
	var names []string
	delivered := 0
	for _, table := range tables {
		names = append(names, table.String())
		if verdict, _ := passing.Table(table.Schema, table.Table); verdict.Passes() {
			delivered++
		}
	}
	c.say("filter", Passed, "%d of the %d tables that the account can see are delivered", delivered, len(tables))
	for _, pattern := range append(regex.Split(options.Tables), passing.RowPatterns()...) {
		if !slices.ContainsFunc(names, func(name string) bool { return regex.Matches(pattern, name) }) {
			c.say("filter", Warning, "%s matches no table; in a properties file write each backslash twice, and GRANT SELECT on the tables", pattern)
		}
	}
}

func (c checker) polled(options instance.Options) {
	passing, _, _ := instance.Compile(options.Filter, options.Joins) // newDestination has compiled it
	for _, table := range options.Poll.Tables {
		if verdict, _ := passing.Table(table.Schema, table.Table); !verdict.IsRead() {
			c.say("filter", Warning, "%s.%s is not polled, as the filter drops it; add it to canal.instance.filter.regex", table.Schema, table.Table)
		}
	}
}

// backlog reads what lies between a cursor and the end of the binlog, or of the polled tables.
func (c checker) backlog(ctx context.Context, server *source.Server, state *detached, record meta.Record) {
	subject, start := fmt.Sprint("cursor ", record.Client), "resumes at "+record.Cursor.String()
	if record.Cursor.IsZero() {
		start = "has no cursor, so this is a first start"
	}
	end, read := change.Position{}, "the polled tables can be read from there to their end"
	if !state.options.IsPolled() {
		var err error
		if end, err = server.End(ctx); !c.passes(subject, err) {
			return
		}
		read = "the binlog can be read from there to its end"
	}
	in, err := state.open(record)
	if !c.passes(subject, err) {
		return
	}
	defer in.Close()
	reading, stop := context.WithTimeout(ctx, backlogTime)
	defer stop()
	reachedEnd := errors.New("the end")
	err = in.Follow(reading, func(events []change.Event) error {
		if len(events) == 0 && in.HasRead(end) {
			return reachedEnd
		}
		return nil
	})
	switch {
	case errors.Is(err, reachedEnd):
		c.say(subject, Passed, "it %s, and %s", start, read)
	case errors.Is(err, context.DeadlineExceeded):
		c.say(subject, Warning, "it %s, and the backlog is more than can be checked in %s; let the consumer catch up before a swap", start, backlogTime)
	default:
		c.passes(subject, err)
	}
	for _, notice := range in.Status().Notices {
		c.say(subject, Warning, "%s", notice)
	}
}
