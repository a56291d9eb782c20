package mysqld

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/canal-server/canal-server/test/cache"
)

// locationFlags come first: the server accepts --no-defaults nowhere else.
func (s *Server) locationFlags() []string {
	flags := []string{"--no-defaults", "--basedir=" + s.programs.baseDir(), "--datadir=" + s.dataDir, "--tmpdir=" + s.Path("")}
	// conda-forge's 5.7 does not find its own messages, and then says only "Unknown error".
	if messages := filepath.Join(s.programs.baseDir(), "share", "mysql"); cache.Exists(filepath.Join(messages, "english")) {
		flags = append(flags, "--lc-messages-dir="+messages)
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return flags
}

// storageFlags trade durability against a power cut for speed and size.
// A killed server still recovers everything it committed.
func (in installation) storageFlags() []string {
	flags := []string{
		"--innodb-buffer-pool-size=64M", "--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=nosync",
		"--innodb-doublewrite=0", "--innodb-use-native-aio=0", "--performance-schema=OFF",
	}
	if in.version == MySQL57 || in.version == MariaDB {
		return append(flags, "--innodb-log-file-size=16M")
	}
	return append(flags, "--innodb-redo-log-capacity=16M", "--mysqlx=OFF")
}

func (s *Server) allFlags() []string {
	return slices.Concat(s.locationFlags(), s.programs.storageFlags(), []string{
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.port), "--socket=" + s.socket(),
		"--pid-file=" + s.Path("pid"), "--secure-file-priv=" + s.Path(""),
		"--server-id=1", "--log-bin=mysql-bin", "--binlog-format=ROW", "--sync-binlog=0",
		"--default-time-zone=+00:00", "--max-allowed-packet=1G",
	}, s.flags)
}
