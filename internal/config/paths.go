package config

import (
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"strings"
)

// ControlDirName is the directory, under canal.file.data.dir, of the socket for commands.
const ControlDirName = ".control"

func (d *draft) path(field *string) value {
	return parsed(field, func(text string) (string, error) { return d.server.path(text), nil })
}

func (d *draft) fileURL(field *string) value {
	return parsed(field, func(text string) (string, error) {
		u, _ := url.Parse(text) // what is no URL is a path
		switch {
		case u == nil || u.Scheme == "":
		case u.Scheme == "file" && (u.Host == "" || u.Host == "localhost"):
			text = u.Opaque + u.Path
		case u.Scheme == "classpath":
			text = path.Join(stockConfDir, u.Opaque+u.Path)
		default:
			return "", errors.New("write a path on this machine, or a URL such as file:///etc/canal/trust.jks")
		}
		return d.server.path(text), nil
	})
}

// path reads a path in translated settings from the working directory, as Maxwell does.
func (s *Server) path(name string) string {
	if absolute, err := filepath.Abs(name); s.translated != nil && err == nil {
		return absolute
	}
	return resolvePath(s.Dir, name)
}

// resolvePath reads a path as Canal does from its bin directory, whatever the conf directory is called.
func resolvePath(confDir, name string) string {
	name = filepath.Clean(name)
	if filepath.IsAbs(name) {
		return name
	}
	if rest, ok := strings.CutPrefix(name+"/", stockConfDir+"/"); ok {
		return filepath.Join(confDir, rest)
	}
	return filepath.Join(confDir, "..", "bin", name)
}
