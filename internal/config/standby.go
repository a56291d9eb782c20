package config

import "time"

// Standby is a second source, with the first one's login. Without an Address there is none.
type Standby struct {
	Address string
	TLS     TLS
	File    string
	Offset  int64
	Time    time.Time
}

// Detecting holds the canal.instance.detecting settings.
type Detecting struct {
	Enabled   bool
	Statement string
	Interval  time.Duration
	Tolerance int
	Switch    bool
}

const keyStandby = "canal.instance.standby.address"

func (d *draft) standbySettings() []setting {
	standby, detecting := &d.instance.Standby, &d.instance.Detecting
	return append([]setting{
		{key: keyStandby, toml: "standby.address", value: hostPort(&standby.Address), doc: "A replica to switch to when the source fails its checks."},
		{key: "canal.instance.standby.journal.name", toml: "standby.start_file", value: text(&standby.File), doc: "As for the source, if the first start is on the standby."},
		{key: "canal.instance.standby.position", toml: "standby.start_offset", value: integerOrOff(&standby.Offset, 1<<62), doc: "Likewise."},
		{key: "canal.instance.standby.timestamp", toml: "standby.start_timestamp_ms", value: instant(&standby.Time), doc: "Likewise."},
		{key: "canal.instance.detecting.enable", toml: "checks.enabled", fallback: "false", value: boolean(&detecting.Enabled), doc: "Check the source with a statement."},
		{key: "canal.instance.detecting.sql", toml: "checks.statement", fallback: "select 1", value: verbatim(&detecting.Statement), doc: "That statement."},
		{
			key: "canal.instance.detecting.interval.time", toml: "checks.interval_seconds", fallback: "3", value: duration(&detecting.Interval, time.Second, 1),
			doc: "Seconds between checks, and allowed for each.",
		},
		{
			key: "canal.instance.detecting.retry.threshold", toml: "checks.tolerance", fallback: "3", value: integer(&detecting.Tolerance, 0, 1<<20),
			doc: "Failures in a row that are let pass.",
		},
		{
			key: "canal.instance.detecting.heartbeatHaEnable", toml: "checks.switch", fallback: "false", value: boolean(&detecting.Switch),
			doc: "At one more, swap the source and the standby.",
		},
	}, d.tlsSettings(&d.standbyTLS, "standby", "standby")...)
}

func (r *resolver) finishStandby() (err error) {
	in := &r.instance
	if !in.Detecting.Enabled {
		in.Detecting = Detecting{}
	}
	if in.Standby.Address == "" {
		return nil
	}
	if !in.Detecting.Switch {
		r.warn(keyStandby, "is never switched to; turn on canal.instance.detecting.enable and canal.instance.detecting.heartbeatHaEnable")
	}
	own := r.standbyTLS
	if r.entry(own.key("sslMode")).text == "" {
		own = r.tls // so that a switch never turns TLS off unasked
	}
	in.Standby.TLS, err = r.sourceTLS(own, in.Standby.Address)
	return err
}
