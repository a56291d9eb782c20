package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// The options of Maxwell's programs, by what becomes of them. Those that end a key of maxwellSettings set that.
var (
	// maxwellRenamed are one setting each.
	maxwellRenamed = map[string]string{
		"producer": keyMode, "output_file": keyOutputFile, "kafka_topic": "canal.mq.topic", "ddl_kafka_topic": "canal.mq.ddlTopic",
		"dead_letter_topic": "canal.mq.deadLetterTopic", "replica_server_id": "canal.instance.mysql.slaveId", "gtid_mode": "canal.instance.gtidon",
		"filter": "canal.instance.filter.rules", "exclude_columns": "canal.instance.filter.black.columns",
		"kafka_partition_by":          maxwellPrefix + "producer_partition_by",
		"kafka_partition_columns":     maxwellPrefix + "producer_partition_columns",
		"kafka_partition_by_fallback": maxwellPrefix + "producer_partition_by_fallback",
	}
	// maxwellComposed are read by the translation itself.
	maxwellComposed = strings.Fields(`config env_config env_config_prefix client_id schema_database init_position log_level daemon
		host port user password ssl jdbc_options
		replication_host replication_port replication_user replication_password replication_ssl replication_jdbc_options`)
	// maxwellLacking are refused, unless they have the value given here.
	maxwellLacking = map[string]struct{ accepted, remedy string }{
		"javascript": {"", "use filter and exclude_columns, or do its work in the consumer"}, "custom_producer.factory": {},
		"encrypt": {"none", ""}, "output_schema_id": {"false", ""}, "schema_host": {"", "definitions are read from the source"},
		"master_recovery": {"false", "use gtid_mode"}, "replay": {"false", ""}, "recapture_schema": {"false", ""},
		"ha":           {"false", "for a standby, set canal.zkServers"},
		"metrics_type": {"", "for Prometheus, set canal.metrics.pull.port"}, "http_config": {"false", ""}, "http_diagnostic": {"false", ""},
		"include_dbs": {"", useFilter}, "exclude_dbs": {"", useFilter}, "blacklist_dbs": {"", useFilter}, "include_column_values": {"", useFilter},
		"include_tables": {"", useFilter}, "exclude_tables": {"", useFilter}, "blacklist_tables": {"", useFilter},
	}
	// maxwellUnneeded tune Maxwell's internals, or belong to what is refused above. A final _ or . stands for any text.
	maxwellUnneeded = strings.Fields(`bootstrapper ignore_producer_error producer_ack_timeout binlog_heartbeat replication_reconnection_retries
		max_schemas ignore_missing_schema buffer_memory_usage binlog_event_queue_size kafka_version secret_key jgroups_config raft_member_id
		schema_port schema_user schema_password schema_ssl schema_jdbc_options
		metrics_ http_ rabbitmq_ redis_ nats_ kinesis_ sqs_ sns_ pubsub_ ddl_pubsub_topic bigquery_ custom_producer.`)
)

const useFilter = "write it as a filter"

// settingOfMaxwell returns the key of the setting that an option is. Our own keys, and Kafka's, stand for themselves.
func settingOfMaxwell(option string) (string, bool) {
	if key, renamed := maxwellRenamed[option]; renamed {
		return key, true
	}
	if s, known := settingByKey(maxwellPrefix + option); known {
		return s.key, true
	}
	s, known := settingByKey(option)
	return s.key, known
}

func isMaxwellOption(name string) bool {
	_, isSetting := settingOfMaxwell(name)
	_, lacking := maxwellLacking[name]
	return isSetting || lacking || slices.Contains(maxwellComposed, name) || isUnneeded(name) || slices.ContainsFunc(maxwellUnneeded, func(pattern string) bool {
		return name == pattern || strings.ContainsAny(pattern[len(pattern)-1:], "_.") && strings.HasPrefix(name, pattern)
	})
}

// readMaxwellArguments reads --key=value and --key value. A key alone means true.
func readMaxwellArguments(args, ownOptions []string) (*layer, error) {
	l := newLayer("the command line")
	for i := 0; i < len(args); i++ {
		option, isOption := strings.CutPrefix(args[i], "--")
		if !isOption { // it is not quoted, as it may be part of a password
			return nil, fmt.Errorf("argument %d belongs to no option; write --key=value, with quotes around a value that has spaces", i+1)
		}
		name, text, hasValue := strings.Cut(option, "=")
		switch {
		case !isMaxwellOption(name) && !slices.Contains(ownOptions, name) && !strings.HasPrefix(name, "kafka."):
			return nil, fmt.Errorf("there is no option --%s; see --help", name)
		case hasValue:
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "--"):
			i++
			text = args[i]
		default:
			text = "true"
		}
		l.put(name, name, text)
	}
	return l, nil
}

// maxwellLayers adds to the command line, in Maxwell's order: prefixed variables, a variable's JSON, the file.
func maxwellLayers(arguments *layer, environ []string) (stack, error) {
	named := arguments.entries["config"].text
	path := named
	if named == "" {
		path = "config.properties"
	}
	content, err := os.ReadFile(path)
	if err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("%w; give --config a file that this user can read", err)
	}
	file, err := parseLayer(path, content)
	if err != nil {
		return nil, err
	}
	object, err := readEnvConfig(arguments.entries["env_config"].text, environ)
	if err != nil {
		return nil, err
	}
	prefixed := newLayer("the environment")
	prefixed.external = true
	layers := stack{arguments, prefixed, object, file}
	if prefix, _ := layers.lookup("env_config_prefix"); prefix.text != "" {
		for _, definition := range environ {
			name, text, _ := strings.Cut(definition, "=")
			if option, found := strings.CutPrefix(strings.ToLower(name), strings.ToLower(prefix.text)); found {
				prefixed.put(option, name, text)
			}
		}
	}
	return layers, nil
}

func readEnvConfig(variable string, environ []string) (*layer, error) {
	l := newLayer("$" + variable)
	if variable == "" {
		return l, nil
	}
	var object map[string]json.RawMessage
	i := slices.IndexFunc(environ, func(definition string) bool { return strings.HasPrefix(definition, variable+"=") })
	if i < 0 || json.Unmarshal([]byte(environ[i][len(variable)+1:]), &object) != nil {
		return nil, errors.New("--env_config must name a variable that holds a JSON object of options")
	}
	for name, value := range object {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		l.put(name, name, text)
	}
	return l, nil
}
