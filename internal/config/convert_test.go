package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConvertKeepsEverySetting(t *testing.T) {
	for _, fixture := range must(filepath.Glob("testdata/*/" + serverProperties))(t) {
		t.Run(filepath.Dir(fixture), func(t *testing.T) {
			dir := copyOf(t, filepath.Dir(fixture))
			// Converting under one environment and loading under another shows that none is written down.
			environ := []string{"DB_PASSWORD=p", "DB_PORT=1"}
			want := must(loadAll(dir, environ...))(t)
			conversions := must(must(LoadEnv(dir, []string{"DB_PASSWORD=other", "canal.port=1"}))(t).Convert())(t)
			assertEqual(t, len(conversions), 1+len(want.Instances))

			got := must(loadAll(dir, environ...))(t)
			assertEqual(t, len(got.Warnings), len(want.Warnings))
			got.Server.Warnings, want.Server.Warnings = nil, nil
			assertEqual(t, got.Server, want.Server)
			assertEqual(t, got.Server.listed, want.Server.listed)
			assertEqual(t, got.Instances, want.Instances)
		})
	}
}

func TestConvertWritesOnlyWhatMatters(t *testing.T) {
	dir := copyOf(t, "testdata/stock-1.1.8")
	conversions := must(must(LoadEnv(dir, nil))(t).Convert())(t)
	for i, want := range []string{
		`ip = ""|destinations = ["example"]|[scan]|enabled = true|[filter]|drop_transaction_entries = false|[kafka]|brokers = ["127.0.0.1:9092"]|` +
			`[kafka.kerberos]|krb5_file = "../conf/kerberos/krb5.conf"|[rocketmq]|name_servers = "127.0.0.1:9876"`,
		`[source]|address = "127.0.0.1:3306"|user = "canal"|password = "canal"|[filter]|blocked_tables = 'mysql\.slave_.*'|[mq]|topic = "example"`,
	} {
		var lines []string
		for line := range strings.SplitSeq(string(must(os.ReadFile(conversions[i].To))(t)), "\n") {
			if line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
		assertEqual(t, strings.Join(lines, "|"), want)
	}
	assertEqual(t, must(os.Stat(conversions[1].To))(t).Mode().Perm(), fs.FileMode(0o600))
	assertEqual(t, must(os.ReadFile(conversions[0].Backup))(t), must(os.ReadFile("testdata/stock-1.1.8/"+serverProperties))(t))
}

func TestConvertChangesNothingWhenItCannotFinish(t *testing.T) {
	for want, extra := range map[string]files{
		"would be overwritten": {instanceProperties + backupExt: "mine"},
		"both exist":           {instanceTOML: "# mine"},
		"as UTF-8":             {instanceProperties: keyDBPassword + "=\xb6\xa9"},
	} {
		dir := confWith(t, "", "")
		s := must(LoadEnv(dir, nil))(t)
		extra.writeTo(t, dir)
		if _, err := s.Convert(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		assertEqual(t, must(filepath.Glob(dir+"/canal.*"))(t), []string{dir + "/" + serverProperties})
	}
}

func TestConvertKeepsADefaultThatCounts(t *testing.T) {
	const kafka = "canal.serverMode=kafka\n"
	for _, c := range []struct{ server, instance string }{
		{kafka + "canal.mq.flatMessage=false\ncanal.instance.filter.transaction.entry=false", ""},
		{kafka, "canal.mq.format=debezium-json\ncanal.mq.topic=${canal.instance.destination}"},
		{kafka + "canal.mq.servers=other:9092", "kafka.bootstrap.servers=127.0.0.1:9092"},
		{"canal.serverMode=rocketMQ\ncanal.mq.servers=other:9876", "rocketmq.namesrv.addr=127.0.0.1:9876"},
		{"canal.serverMode=rocketMQ", "rocketmq.producer.group=TEST"},
		{"", "canal.instance.master.sslMode=REQUIRED\ncanal.instance.standby.address=db2:3306\ncanal.instance.standby.sslMode=DISABLED"},
	} {
		t.Run(c.instance, func(t *testing.T) {
			dir := confWith(t, c.server, c.instance)
			before := must(loadAll(dir))(t)
			must(before.Server.Convert())(t)
			want, got := before.Instances[0], must(loadAll(dir))(t).Instances[0]
			assertEqual(t, got.MQ, want.MQ)
			assertEqual(t, got.Filter, want.Filter)
			assertEqual(t, got.Standby.TLS.Config == nil, want.Standby.TLS.Config == nil)
		})
	}
}
