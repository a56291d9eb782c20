package source

import (
	"context"
	"errors"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/instance/binlog/raw"
)

// AfterMaxwell finds where a Maxwell client has got to on this server, from the database that it keeps on the
// server that state describes. The start is zero if it has saved nothing there.
func (s *Server) AfterMaxwell(ctx context.Context, state Options, database, clientID string) (start Start, err error) {
	serverID := s.number()
	if s.options.ByGTID {
		serverID = 0 // as Maxwell saves a GTID set
	}
	err = (&Server{options: state}).Query(ctx, func(conn *client.Conn) error {
		table := "`" + strings.ReplaceAll(database, "`", "``") + "`.positions"
		result, err := conn.Execute("SELECT binlog_file, binlog_position, gtid_set FROM "+table+" WHERE server_id = ? AND client_id = ?", serverID, clientID)
		if code := errorCode(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR {
			return nil
		} else if err != nil || result.RowNumber() == 0 {
			return err
		}
		file, fileErr := result.GetString(0, 0)
		offset, offsetErr := result.GetInt(0, 1)
		gtidSet, gtidErr := result.GetString(0, 2)
		if start = (Start{File: file, Offset: offset}); s.options.ByGTID {
			start.GTIDSet = gtidSet
		}
		return errors.Join(fileErr, offsetErr, gtidErr)
	})
	if err != nil || start.File == "" || start.GTIDSet != "" {
		return start, err
	}
	// Its position is inside the last transaction that it delivered.
	end, _, err := s.walk(ctx, start.File, func(e *raw.Event) bool { return e.Opens && e.Offset >= start.Offset })
	start.Offset = max(start.Offset, end.Offset)
	return start, err
}
