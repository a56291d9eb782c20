package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func loadMaxwell(t *testing.T, file, args string, environ ...string) (*Maxwell, *Instance, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("config.properties", []byte("user=u\n"+file), 0o600); err != nil {
		t.Fatal(err)
	}
	m, err := LoadMaxwell(strings.Fields(args), environ, "/opt/maxwell")
	if err != nil {
		return nil, nil, err
	}
	in, err := m.Instance(m.ClientID)
	return m, in, err
}

func TestMaxwellsOrderOfSources(t *testing.T) {
	m, in, err := loadMaxwell(t, "env_config_prefix=mw_\nhost=file\nport=1\nkafka_topic=file\nclient_id=file\npassword=${p} #1\nrabbitmq_host=x\nhots=x\nproducer=file\noutput_file=out",
		"--env_config JSON --host line --output_ddl --log_level=WARN",
		"MW_HOST=prefixed", "MW_PORT=2", `JSON={"host": "json", "port": 3, "kafka_topic": "json.%{type}"}`)
	if err != nil {
		t.Fatal(err)
	}
	out, _ := filepath.Abs("out")
	got := []string{in.Source.Address, in.MQ.Topic, in.Source.Password, in.DataDir, in.MQ.File, m.LogLevel.String(), strings.Join(append(m.Warnings, in.Warnings...), ";")}
	want := []string{"line:2", "json.%{type}", "${p} #1", "/opt/maxwell/state/maxwell.file/file", out, "WARN", "config.properties: hots: unknown option, ignored"}
	if strings.Join(got, "\n") != strings.Join(want, "\n") || in.Filter.DropDDL {
		t.Errorf("got %q, want %q", got, want)
	}
	if m.MetricsPort != 0 || !m.NoClientPort {
		t.Error("a port would open")
	}
}

func TestMaxwellsTwoServers(t *testing.T) {
	m, in, err := loadMaxwell(t, "host=state\nreplication_host=source\nreplication_user=r\nreplication_ssl=REQUIRED", "")
	if err != nil {
		t.Fatal(err)
	}
	state := must(m.StateServer())(t)
	if source := in.Source; source.Address != "source:3306" || source.User != "r" || source.TLS.Config == nil || state.Address != "state:3306" || state.User != "u" || state.TLS.Config != nil {
		t.Errorf("the source is %+v, and the state on %+v", source, state)
	}
}

func TestMaxwellRefusals(t *testing.T) {
	for _, c := range []struct{ file, args, want string }{
		{"javascript=f.js", "", "config.properties: javascript: not supported"},
		{"include_dbs=shop", "", "include_dbs: not supported; remove it; write it as a filter"},
		{"", "--output_schema_id", "the command line: output_schema_id: not supported"},
		{"producer=redis", "", "producer: redis is not supported; choose from kafka, stdout, file"},
		{"producer=kafka", "", "needs kafka.bootstrap.servers"},
		{"producer=file", "", "needs output_file"},
		{"producer_partition_by=column", "", "producer_partition_by: column also needs"},
		{"output_gtid_position=true", "", "gtid_mode"},
		{"output_nulls=maybe", "", "config.properties: output_nulls: write true or false"},
		{"port=x", "", "host and port: write one host:port"},
		{"client_id=../x", "", "use no slash"},
		{"canal.mq.exactlyOnce=true", "", "only Kafka has transactions"},
		{"", "--init_position=4", "init_position: write FILE:POSITION"},
		{"", "--hots=x", "no option --hots"},
		{"", "--password=two words", "argument 2 belongs to no option"},
		{"", "--config=missing", "missing: no such file"},
	} {
		if _, _, err := loadMaxwell(t, c.file, c.args); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.file, c.args, err, c.want)
		}
	}
}
