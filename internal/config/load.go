package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Load reads the server's settings from a conf directory and the process's environment.
func Load(dir string) (*Server, error) { return LoadEnv(dir, os.Environ()) }

// LoadEnv is Load with the environment given as key=value strings.
func LoadEnv(dir string, environ []string) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("find the conf directory: %w", err)
	}
	file, err := readServerFile(dir)
	if err != nil {
		return nil, err
	}
	overrides, err := overrideLayers(environ)
	if err != nil {
		return nil, err
	}
	r := &resolver{layers: slices.Concat(overrides, stack{file}), home: file}
	r.server = Server{Dir: dir, overrides: overrides}
	if err := r.resolveServer(); err != nil {
		return nil, err
	}
	r.server.Warnings = slices.Concat(file.warnings, r.warnings)
	return &r.server, nil
}

func (r *resolver) resolveServer() error {
	if err := r.resolve(true); err != nil {
		return err
	}
	s := &r.server
	s.Mode, s.ControlDir = r.instance.Mode, filepath.Join(r.dataDir, ControlDirName)
	if s.User != "" && s.PasswordHash == nil {
		return r.entry(keyUser).fail(errors.New("without canal.passwd, any password would be accepted; set both or neither"))
	}
	if r.expanded != nil {
		s.listed = r.expanded
	}
	if s.translated == nil && !sameFile(r.confDir, s.Dir) {
		r.warn(keyConfDir, "is not where destinations are looked for; that is "+s.Dir+", unless --conf says otherwise")
	}
	running, err := s.Destinations()
	if err != nil {
		return err
	}
	if s.TLS, err = r.clientPortTLS(); err != nil {
		return err
	}
	r.warnOfDestinations(running)
	r.warnOfUnknownKeys(running)
	return r.finishCluster()
}

func (r *resolver) warnOfDestinations(running []string) {
	for _, name := range r.server.listed {
		if !slices.Contains(running, name) {
			r.warn(keyDestinations, fmt.Sprintf("auto scan will not start %s until %s exists", name, r.server.instanceStem(name)+propertiesExt))
		}
	}
	if len(running) == 0 && !r.server.AutoScan {
		r.warn(keyDestinations, "no destination will run; list one, or turn auto scan on")
	}
}

func (r *resolver) warnOfUnknownKeys(running []string) {
	all := slices.Clone(r.layers)
	for _, name := range running {
		// Instance reports a file that cannot be read.
		if file, err := readInstanceLayer(r.server.instanceStem(name)); err == nil {
			all = append(all, file)
		}
	}
	placeholders := all.placeholders()
	for _, l := range r.layers {
		r.warnings = append(r.warnings, l.unknownKeys(placeholders, running)...)
	}
}

// resolveInstance reads the settings of a destination or, unless that is nil, of one of its subscriptions.
func (s *Server) resolveInstance(name string, named *subscription) (*Instance, error) {
	if err := checkName(name); err != nil {
		return nil, fmt.Errorf("destination %q: %w", name, err)
	}
	serverFile, err := s.serverLayer()
	if err != nil {
		return nil, err
	}
	file, err := readInstanceLayer(s.instanceStem(name))
	if err != nil {
		return nil, err
	}
	r := &resolver{layers: s.instanceLayers(name, file, serverFile), home: file}
	r.server.Dir, r.server.Cluster, r.server.translated = s.Dir, s.Cluster, s.translated
	r.instance = Instance{Name: name, Dir: filepath.Join(s.Dir, name)}
	if named != nil {
		r.instance.Name, r.layers, r.home = name+"@"+named.name, named.around(name, r.layers), named.file
	}
	builtIn := newLayer("built in")
	builtIn.put(keyDestination, "destination", r.instance.Name)
	r.layers = slices.Insert(r.layers, 0, builtIn)
	placeholders := r.layers.placeholders()
	if err := cmp.Or(r.home.checkLineBreaks(placeholders), serverFile.checkLineBreaks(placeholders), r.resolve(false)); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.checkSubscriptions(), r.checkJoins(), r.finishPoll(), r.finishInstance()); err != nil {
		return nil, err
	}
	r.instance.Warnings = slices.Concat(r.home.warnings, r.home.unknownKeys(placeholders, nil), r.warnings)
	return &r.instance, nil
}

func (s *Server) instanceLayers(name string, file, serverFile *layer) stack {
	var layers stack
	for _, l := range slices.Concat(s.overrides, stack{serverFile}) {
		layers = append(layers, l.forDestination(name))
	}
	return slices.Concat(layers, s.overrides, stack{file, serverFile})
}

func (r *resolver) finishInstance() (err error) {
	in := &r.instance
	switch {
	case in.Source.Address == "":
		return r.entry(keyAddress).fail(errors.New("not set; write MySQL's host:port, such as 127.0.0.1:3306"))
	case in.Source.User == "":
		return r.entry(keyDBUser).fail(errors.New("not set; name the MySQL account to replicate with"))
	case r.rdsID != "" && r.aliyunKey != "":
		return r.entry(keyRDSInstance).fail(errors.New("not supported (downloading binlogs from Aliyun RDS); remove the setting, and keep binlogs on the source for longer"))
	}
	if in.Start.Offset > 0 && in.Start.File == "" {
		r.warn(keyOffset, "has no effect without a binlog file; name the file too")
	}
	if in.Start.GTIDSet != "" && !in.Start.ByGTID {
		r.warn(keyGTIDSet, "has no effect unless the source is followed by GTID; turn that on too")
	}
	if r.druid {
		if in.Source.Password, err = r.druidPassword(); err != nil {
			return err
		}
	}
	if in.Mode == ModeTCP {
		in.MQ = MQ{}
	} else if err := r.finishMQ(); err != nil {
		return err
	}
	if in.Source.TLS, err = r.sourceTLS(r.tls, in.Source.Address); err != nil {
		return err
	}
	return cmp.Or(r.finishCursorStore(), r.finishStandby())
}

func (s *Server) serverLayer() (*layer, error) {
	if s.translated != nil {
		return s.translated, nil
	}
	return readServerFile(s.Dir)
}

func readServerFile(dir string) (*layer, error) {
	file, err := readLayer(filepath.Join(dir, serverStem))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no canal.properties or canal.toml; give --conf the directory that does", dir)
	}
	return file, err
}

// readInstanceLayer tolerates a missing file, as the settings may all be elsewhere.
func readInstanceLayer(stem string) (*layer, error) {
	file, err := readLayer(stem)
	if errors.Is(err, fs.ErrNotExist) {
		return newLayer(stem + propertiesExt + " (no such file)"), nil
	}
	if err != nil {
		return nil, err
	}
	file.dropServerSettings()
	return file, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
