package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Maxwell is a command line of Maxwell's, with all that it refers to, as a server with one destination.
type Maxwell struct {
	*Server
	// ClientID names the destination.
	ClientID string
	LogLevel slog.Level
	// Database is where Maxwell kept its own state.
	Database string
	// HasInitPosition is set when init_position says where to start.
	HasInitPosition bool

	options stack
}

// LoadMaxwell translates Maxwell's options. The state goes under home. OwnOptions are the program's, and are only kept.
func LoadMaxwell(args, environ []string, home string, ownOptions ...string) (*Maxwell, error) {
	arguments, err := readMaxwellArguments(args, ownOptions)
	if err != nil {
		return nil, err
	}
	m := new(Maxwell)
	if m.options, err = maxwellLayers(arguments, environ); err != nil {
		return nil, err
	}
	m.ClientID, m.Database = cmp.Or(m.Option("client_id"), "maxwell"), cmp.Or(m.Option("schema_database"), "maxwell")
	if checkName(m.ClientID) != nil || checkName(m.Database) != nil {
		return nil, errors.New("client_id and schema_database name a directory; use no slash and no leading dot")
	}
	if m.LogLevel.UnmarshalText([]byte(cmp.Or(m.Option("log_level"), "info"))) != nil {
		return nil, m.entry("log_level").fail(errors.New("choose from debug, info, warn, error"))
	}
	settings, warnings, err := m.translate(filepath.Join(home, "state", m.Database+"."+m.ClientID), ownOptions)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(settings.entries[keyDataDir].text)
	if err != nil {
		return nil, err
	}
	r := &resolver{layers: stack{settings}, home: settings}
	r.server = Server{Dir: dir, translated: settings}
	if err := r.resolveServer(); err != nil {
		return nil, err
	}
	m.Server, r.server.listed, r.server.Warnings = &r.server, []string{m.ClientID}, slices.Concat(warnings, r.warnings)
	return m, nil
}

// Option returns the text of an option, or nothing.
func (m *Maxwell) Option(name string) string { return m.entry(name).text }

func (m *Maxwell) entry(name string) entry {
	if e, found := m.options.lookup(name); found {
		return e
	}
	return entry{origin: m.options[len(m.options)-1].origin, name: name}
}

// set keeps the origin of a value, so that an error names the option as it was written.
func (l *layer) set(key string, from entry, text string) {
	l.put(key, from.name, text)
	l.entries[key] = entry{text: text, origin: from.origin, name: from.name, literal: true}
}

func (m *Maxwell) translate(stateDir string, ownOptions []string) (settings *layer, warnings []string, err error) {
	settings = newLayer(m.entry("").origin)
	for option, text := range map[string]string{
		"producer": ModeStdout, "kafka_topic": "maxwell", "replica_server_id": "6379", "canal.mq.format": FormatMaxwell,
		keyDataDir: stateDir, "canal.metrics.pull.port": "0", "canal.withoutNetty": "true",
		"canal.instance.filter.black.regex": `mysql\.ha_health_check,mysql\.rds_heartbeat.*,(?-i:` + regexp.QuoteMeta(m.Database) + `)\..*`,
	} {
		key, _ := settingOfMaxwell(option)
		settings.set(key, m.entry(option), text)
	}
	settings.set(keyDestinations, m.entry("client_id"), "maxwell")
	source := ""
	if m.Option("replication_host") != "" {
		source = "replication_"
	}
	m.translateLogin(settings, source)
	for _, l := range slices.Backward(m.options) {
		warnings = append(warnings, l.warnings...)
		for _, name := range l.keys {
			switch key, isSetting := settingOfMaxwell(name); {
			case isSetting && (l.entries[name].text != "" || key == name):
				settings.set(key, l.entries[name], l.entries[name].text)
			case !isMaxwellOption(name) && !slices.Contains(ownOptions, name) && !l.external && l.entries[name].text != "":
				warnings = append(warnings, l.entries[name].describe("unknown option, ignored"))
			}
		}
	}
	return settings, warnings, errors.Join(m.refuseLacking(), m.checkProducer(settings), m.translateInitPosition(settings))
}

func (m *Maxwell) refuseLacking() (err error) {
	for name, lacking := range maxwellLacking {
		if e := m.entry(name); e.text != "" && !strings.EqualFold(e.text, lacking.accepted) {
			err = errors.Join(err, e.fail(errors.New(strings.TrimSuffix("not supported; remove it; "+lacking.remedy, "; "))))
		}
	}
	return err
}

func (m *Maxwell) checkProducer(settings *layer) error {
	producer := settings.entries[keyMode]
	switch mode, err := parseChoice(producer.text, []string{ModeKafka, ModeStdout, ModeFile}); {
	case err != nil:
		return producer.fail(fmt.Errorf("%s is not supported; %w", producer.text, err))
	case mode == ModeKafka && settings.entries[keyBrokers].text == "":
		return producer.fail(errors.New("kafka needs kafka.bootstrap.servers; set that"))
	case mode == ModeFile && settings.entries[keyOutputFile].text == "":
		return producer.fail(errors.New("file needs output_file; set that"))
	}
	return nil
}

// translateLogin sets the source from the options that start with prefix.
func (m *Maxwell) translateLogin(settings *layer, prefix string) {
	const tlsPrefix = instancePrefix + "master."
	host, port := m.entry(prefix+"host"), cmp.Or(m.Option(prefix+"port"), "3306")
	host.name += " and " + prefix + "port"
	settings.set(keyAddress, host, net.JoinHostPort(strings.Trim(cmp.Or(host.text, "localhost"), "[]"), port))
	settings.set(keyDBUser, m.entry(prefix+"user"), m.Option(prefix+"user"))
	settings.set(keyDBPassword, m.entry(prefix+"password"), m.Option(prefix+"password"))

	inherited := func(name string) entry {
		if m.Option(prefix+name) != "" {
			return m.entry(prefix + name)
		}
		return m.entry(name)
	}
	jdbc := inherited("jdbc_options")
	options := strings.Split(jdbc.text, "&")
	if slices.Contains(options, "useSSL=true") {
		mode := tlsPreferred
		if slices.Contains(options, "verifyServerCertificate=true") {
			mode = tlsVerifyCA
		} else if slices.Contains(options, "requireSSL=true") {
			mode = tlsRequired
		}
		settings.set(tlsPrefix+"sslMode", jdbc, mode)
	}
	for _, option := range options {
		if name, text, _ := strings.Cut(option, "="); name == "sslMode" || strings.Contains(name, "CertificateKeyStore") {
			settings.set(tlsPrefix+name, jdbc, text)
		}
	}
	if ssl := inherited("ssl"); ssl.text != "" {
		settings.set(tlsPrefix+"sslMode", ssl, ssl.text)
	}
}

func (m *Maxwell) translateInitPosition(settings *layer) error {
	e := m.entry("init_position")
	if m.HasInitPosition = e.text != ""; !m.HasInitPosition {
		return nil
	}
	parts := strings.Split(e.text, ":")
	if len(parts) < 2 || len(parts) > 3 || parts[0] == "" {
		return e.fail(errors.New("write FILE:POSITION, such as mysql-bin.000012:4"))
	}
	settings.set(keyFile, e, parts[0])
	settings.set(keyOffset, e, parts[1])
	return nil
}

// StateServer says how to reach the server that holds Maxwell's database.
func (m *Maxwell) StateServer() (Source, error) {
	server := *m.Server
	server.translated = m.translated.only(func(string) bool { return true })
	if m.Option("replication_host") != "" && m.Option("user") != "" {
		delete(server.translated.entries, instancePrefix+"master.sslMode")
		m.translateLogin(server.translated, "")
	}
	in, err := server.Instance(m.ClientID)
	if err != nil {
		return Source{}, err
	}
	return in.Source, nil
}

// StartAt sets where a first start begins.
func (m *Maxwell) StartAt(file string, offset int64, gtidSet string) {
	from := entry{origin: "Maxwell's database", name: "positions"}
	m.translated.set(keyFile, from, file)
	m.translated.set(keyOffset, from, strconv.FormatInt(offset, 10))
	m.translated.set(keyGTIDSet, from, gtidSet)
}
