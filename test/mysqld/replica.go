package mysqld

import (
	"fmt"
	"strings"
	"time"
)

// GTIDFlags turn GTIDs on. MariaDB's always are.
func GTIDFlags(version Version) []string {
	if version == MariaDB {
		return nil
	}
	return []string{"--gtid-mode=ON", "--enforce-gtid-consistency=ON"}
}

// ReplicaFlags make a server that can follow another and then take its place. Each of a pair needs its own id.
func ReplicaFlags(version Version, id int, gtid bool) []string {
	flags := []string{fmt.Sprint("--server-id=", id), "--relay-log=relay", "--relay-log-recovery=ON"}
	if version == MySQL57 || version == MariaDB {
		flags = append(flags, "--log-slave-updates=ON")
	}
	if gtid {
		flags = append(flags, GTIDFlags(version)...)
	}
	return flags
}

// inOwnWords respells a replication statement for the servers that know only the older terms.
func (s *Server) inOwnWords(sql string) string {
	if s.Version != MySQL57 && s.Version != MariaDB {
		return sql
	}
	return strings.NewReplacer(
		"SOURCE_AUTO_POSITION = 1", map[Version]string{MySQL57: "MASTER_AUTO_POSITION = 1", MariaDB: "MASTER_USE_GTID = slave_pos"}[s.Version],
		"REPLICATION SOURCE", "MASTER", "SOURCE_", "MASTER_", "REPLICA", "SLAVE",
	).Replace(sql)
}

// Follow makes the server a replica of primary, from the start of its binlog, and by GTID if both can.
func (s *Server) Follow(primary *Server) error {
	place := "SOURCE_AUTO_POSITION = 1"
	if s.Version != MariaDB {
		mode, err := s.Query("SELECT @@gtid_mode")
		if err != nil {
			return err
		}
		if mode[0][0] != "ON" {
			place = "SOURCE_LOG_FILE = 'mysql-bin.000001', SOURCE_LOG_POS = 4"
		}
	}
	return s.Exec(s.inOwnWords(fmt.Sprintf(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d,
		SOURCE_USER = 'root', SOURCE_CONNECT_RETRY = 1, SOURCE_HEARTBEAT_PERIOD = 0.1, %s; START REPLICA`, primary.port, place)))
}

// CatchUp waits until the server has applied all that primary has logged.
func (s *Server) CatchUp(primary *Server) error {
	const patience = time.Minute
	file, offset, err := primary.BinlogEnd()
	if err != nil {
		return err
	}
	// The wait gives NULL at once while the replica's threads are starting.
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		waited, err := s.Query(s.inOwnWords(fmt.Sprintf("SELECT SOURCE_POS_WAIT('%s', %d, 1) >= 0", file, offset)))
		if err != nil || waited[0][0] == "1" {
			return err
		}
	}
	status, err := s.Query(s.inOwnWords("SHOW REPLICA STATUS"))
	if err != nil {
		return err
	}
	return fmt.Errorf("the replica has not reached %s:%d after %s: %v", file, offset, patience, status)
}

// Promote makes a replica forget its primary.
func (s *Server) Promote() error { return s.Exec(s.inOwnWords("STOP REPLICA; RESET REPLICA ALL")) }
