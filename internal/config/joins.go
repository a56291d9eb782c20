package config

import "errors"

const keyJoins = "canal.instance.joins"

func (d *draft) joinSettings() []setting {
	return []setting{{
		key: keyJoins, toml: "joins", value: sqlItems(text(&d.instance.Joins)),
		doc: "[Windowed joins](joins.md), as ksqlDB's `CREATE STREAM ... AS SELECT` statements.",
	}}
}

func (r *resolver) checkJoins() error {
	if r.instance.Joins != "" && r.server.Cluster.Servers != nil {
		return r.entry(keyJoins).fail(errors.New("a join's window is on one machine's disk, so a standby could not take over; run this destination on a server without canal.zkServers"))
	}
	return nil
}
