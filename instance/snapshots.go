package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/canal-server/canal-server/instance/snapshot"
	"github.com/canal-server/canal-server/instance/source"
	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/regex"
	"github.com/canal-server/canal-server/store/meta"
)

const (
	maxSnapshots       = 256
	maxSnapshotRequest = 16 << 10
)

// SnapshotPlan is a request that has been accepted.
type SnapshotPlan struct {
	ID     int64 `json:"id"`
	Tables int   `json:"tables"`
	// Rows is the source's estimate, whatever the condition.
	Rows int64 `json:"rows"`
}

// Snapshots are a destination's requests, as far as its slowest consumer has acked them.
type Snapshots struct {
	Pending []SnapshotStatus `json:"pending"`
	// Latest is the progress that has been through the latest request.
	Latest *change.SnapshotProgress `json:"latest,omitempty"`
}

// SnapshotStatus is how far a request has got.
type SnapshotStatus struct {
	change.SnapshotRequest
	// Table is empty while the request waits its turn.
	Table string `json:"table,omitempty"`
	Rows  int64  `json:"rows"`
}

// Snapshot queues a request for each subscription whose filter passes any of its tables. It is durable on return.
func (in *Instance) Snapshot(ctx context.Context, request change.SnapshotRequest) (plan SnapshotPlan, err error) {
	switch {
	case in.options.IsPolled():
		return plan, errPolledSnapshot
	case len(request.Tables)+len(request.Where)+len(request.Comment) > maxSnapshotRequest:
		return plan, fmt.Errorf("the request is over %d bytes; cover many tables with one pattern", maxSnapshotRequest)
	case in.options.Content.Drop.Inserts:
		return plan, errors.New("the destination drops inserted rows, which a snapshot's are; turn off canal.instance.filter.rows and filter.dml.insert")
	}
	server, err := in.identify(ctx)
	if err != nil {
		return plan, err
	}
	err = in.change(func() error {
		var served []*subscription
		if served, plan, err = in.planSnapshot(ctx, server, request); err != nil {
			return err
		}
		request.ID = plan.ID
		for _, s := range served {
			if err := in.setSnapshots(s, func(requests []change.SnapshotRequest) []change.SnapshotRequest { return append(requests, request) }); err != nil {
				return err
			}
		}
		in.options.Log.Info("a snapshot has been asked for", "snapshot", request.ID, "tables", request.Tables)
		return nil
	})
	return plan, err
}

func (in *Instance) planSnapshot(ctx context.Context, server *source.Server, request change.SnapshotRequest) (served []*subscription, plan SnapshotPlan, err error) {
	plan.ID = time.Now().UnixMicro()
	unmatched := regex.Split(request.Tables)
	for i, s := range in.copies() {
		if progress := s.record.Cursor.Snapshot; progress != nil {
			plan.ID = max(plan.ID, progress.Request+1)
		}
		if pending := s.record.Snapshots; len(pending) >= maxSnapshots {
			return nil, plan, fmt.Errorf("%d snapshots are waiting already; wait for them, or cancel some", len(pending))
		} else if len(pending) > 0 {
			plan.ID = max(plan.ID, pending[len(pending)-1].ID+1)
		}
		tables, err := snapshot.Tables(ctx, server, request.Tables, s.filter)
		if err == nil && request.Where != "" {
			err = snapshot.CheckCondition(ctx, server, tables, request.Where)
		}
		if err != nil {
			return nil, plan, err
		}
		if len(tables) == 0 || s.record.State == meta.Unsubscribed {
			continue
		}
		rows, err := snapshot.Estimate(ctx, server, tables)
		if err != nil {
			return nil, plan, err
		}
		for _, table := range tables {
			unmatched = slices.DeleteFunc(unmatched, func(pattern string) bool { return regex.Matches(pattern, table.String()) })
		}
		served, plan.Tables, plan.Rows = append(served, in.subscriptions[i]), max(plan.Tables, len(tables)), max(plan.Rows, rows)
	}
	if len(unmatched) > 0 || len(served) == 0 {
		return nil, plan, fmt.Errorf("%q matches no table that the account can see and a subscription's filter passes; write schema.table, and check canal.instance.filter.regex", unmatched)
	}
	return served, plan, nil
}

// CancelSnapshot drops a request. Rows that have been read already still arrive.
func (in *Instance) CancelSnapshot(id int64) error {
	return in.change(func() error {
		isIt := func(request change.SnapshotRequest) bool { return request.ID == id }
		err := fmt.Errorf("no snapshot %d is waiting or running", id)
		for i, s := range in.copies() {
			if slices.ContainsFunc(s.record.Snapshots, isIt) {
				err = in.setSnapshots(in.subscriptions[i], func(requests []change.SnapshotRequest) []change.SnapshotRequest {
					return slices.DeleteFunc(requests, isIt)
				})
				if err != nil {
					return err
				}
			}
		}
		return err
	})
}

// setSnapshots gives the subscription a new reader, since one that is waiting for the source hears nothing else.
func (in *Instance) setSnapshots(s *subscription, edit func([]change.SnapshotRequest) []change.SnapshotRequest) error {
	record := s.record
	record.Snapshots = edit(unfinished(record.Snapshots, s.stream.Acked().Snapshot))
	if err := in.saveWith(s, record); err != nil {
		return err
	}
	in.renewReader(s)
	return nil
}

func unfinished(requests []change.SnapshotRequest, progress *change.SnapshotProgress) []change.SnapshotRequest {
	return slices.DeleteFunc(slices.Clone(requests), func(request change.SnapshotRequest) bool { return progress.Finished(request.ID) })
}

// Snapshots reports on the requests.
func (in *Instance) Snapshots() (snapshots Snapshots) {
	for _, s := range in.copies() {
		progress := s.record.Cursor.Snapshot
		if progress != nil && (snapshots.Latest == nil || progress.Request > snapshots.Latest.Request) {
			snapshots.Latest = progress
		}
		for _, request := range s.record.Snapshots {
			status := SnapshotStatus{SnapshotRequest: request}
			if progress != nil && progress.Request == request.ID && progress.Table != "" {
				status.Table, status.Rows = progress.Schema+"."+progress.Table, progress.Rows
			}
			if s.record.State != meta.Unsubscribed {
				snapshots.Pending = append(snapshots.Pending, status)
			}
		}
	}
	slices.SortFunc(snapshots.Pending, func(a, b SnapshotStatus) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Rows, b.Rows)) })
	snapshots.Pending = slices.CompactFunc(snapshots.Pending, func(a, b SnapshotStatus) bool { return a.ID == b.ID })
	return snapshots
}
