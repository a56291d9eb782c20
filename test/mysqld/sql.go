package mysqld

import (
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
)

// Connect opens a utf8mb4 connection as root.
func (s *Server) Connect() (*client.Conn, error) { return connect(s.Addr) }

func connect(addr string) (*client.Conn, error) {
	conn, err := client.Connect(addr, "root", "", "")
	if err != nil {
		return nil, err
	}
	if _, err := conn.Execute("SET NAMES utf8mb4"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Exec runs a script on one new connection and stops at the first error.
func (s *Server) Exec(script string) error {
	conn, err := s.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, statement := range Split(script) {
		if _, err := conn.Execute(statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// Query returns each value as the server's own text, and NULL as "NULL".
func (s *Server) Query(sql string) ([][]string, error) {
	conn, err := s.Connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	values, err := Values(conn, sql)
	var rows [][]string
	for _, row := range values {
		var texts []string
		for _, value := range row {
			if value == nil {
				value = []byte("NULL")
			}
			texts = append(texts, string(value))
		}
		rows = append(rows, texts)
	}
	return rows, err
}

// Values runs a statement and returns its rows as the server's own text, with nil for NULL.
func Values(conn *client.Conn, sql string) (rows [][][]byte, err error) {
	result, err := conn.Execute(sql)
	if err != nil {
		return nil, fmt.Errorf("%.200s: %w", sql, err)
	}
	if !result.HasResultset() {
		return nil, nil
	}
	for _, data := range result.RowDatas {
		var values [][]byte
		for len(data) > 0 {
			value, null, size, err := mysql.LengthEncodedString(data)
			if err != nil {
				return nil, err
			}
			if value = append([]byte{}, value...); null {
				value = nil
			}
			values, data = append(values, value), data[size:]
		}
		rows = append(rows, values)
	}
	return rows, nil
}

// Reset drops every user database and empties the binlog.
func (s *Server) Reset() error {
	if err := s.DisconnectUser(); err != nil {
		return err
	}
	databases, err := s.Query(`SELECT schema_name FROM information_schema.schemata
		WHERE schema_name NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')`)
	if err != nil {
		return err
	}
	script := []string{"SET foreign_key_checks = 0, lock_wait_timeout = 30"}
	for _, row := range databases {
		script = append(script, "DROP DATABASE `"+strings.ReplaceAll(row[0], "`", "``")+"`")
	}
	if err := s.Exec(strings.Join(script, ";")); err != nil {
		return err
	}
	return s.ResetBinlog()
}

// DisconnectUser ends every connection of the product's account. A binlog dump
// whose reader has gone lingers until the next event otherwise.
func (s *Server) DisconnectUser() error {
	connections, err := s.Query("SELECT id FROM information_schema.processlist WHERE user = '" + User + "'")
	for _, row := range connections {
		_ = s.Exec("KILL " + row[0]) // fails only if it has ended meanwhile
	}
	return err
}

// ResetBinlog deletes every binlog file and forgets the executed GTIDs.
func (s *Server) ResetBinlog() error {
	if s.Version == MySQL84 || s.Version == MySQL9 {
		return s.Exec("RESET BINARY LOGS AND GTIDS")
	}
	return s.Exec("RESET MASTER")
}

// BinlogEnd returns the file and offset at which the next event will be written.
func (s *Server) BinlogEnd() (file string, offset uint32, err error) {
	files, err := s.Query("SHOW BINARY LOGS")
	if err != nil {
		return "", 0, err
	}
	last := files[len(files)-1]
	_, err = fmt.Sscan(last[1], &offset)
	return last[0], offset, err
}
