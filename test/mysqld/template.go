package mysqld

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/test/cache"
	"github.com/canal-server/canal-server/test/child"
)

const createAccount = `
CREATE USER '` + User + `'@'%' IDENTIFIED BY '` + Password + `';
GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO '` + User + `'@'%'`

// template returns an initialised data directory to copy, because a copy takes
// a fraction of the time that initialising does.
func (in installation) template(ctx context.Context, flags []string) (string, error) {
	flags = slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !fixedAtInitialization(flag) })
	program, err := os.Stat(in.server)
	if err != nil {
		return "", err
	}
	recipe := sha256.Sum256(fmt.Append(nil, in.server, program.Size(), in.storageFlags(), flags, createAccount))
	dir := filepath.Join(cache.Dir(), fmt.Sprintf("%s-template-%x", in.version, recipe[:4]))
	return dir, cache.Fill(ctx, dir, func() error { return in.makeTemplate(ctx, dir, flags) })
}

func fixedAtInitialization(flag string) bool {
	return strings.HasPrefix(strings.ReplaceAll(flag, "_", "-"), "--lower-case-table-names")
}

func (in installation) makeTemplate(ctx context.Context, dir string, flags []string) (err error) {
	s, err := newServer(in, Options{Flags: flags})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	program, args := in.server, []string{"--initialize-insecure"}
	if in.version == MariaDB {
		program = filepath.Join(in.baseDir(), "bin", "mariadb-install-db")
		args = []string{"--auth-root-authentication-method=normal", "--skip-test-db", "--force"}
	}
	if _, err := child.Run(in.command(ctx, program, slices.Concat(s.locationFlags(), in.storageFlags(), args, flags)...)); err != nil {
		return err
	}
	if err := s.launch(); err != nil {
		return err
	}
	if err := errors.Join(s.Exec(createAccount), s.Stop()); err != nil {
		return err
	}
	// Each copy makes its own server UUID, binlog and temporary files.
	for _, pattern := range []string{"auto.cnf", "mysql-bin.*", "ibtmp1", "#ib_*.dblwr"} {
		paths, _ := filepath.Glob(filepath.Join(s.dataDir, pattern))
		for _, path := range paths {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return os.CopyFS(dir, os.DirFS(s.dataDir))
}
