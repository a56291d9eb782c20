// Package config reads a Canal conf directory.
//
// Every setting is one row of the table that settings.go puts together. Both file
// formats, the environment, conversion and the manual are driven by that table, so
// they cannot disagree. A message names where a value came from, but never repeats
// one that could be a secret.
package config

import (
	"crypto/tls"
	"net"
	"net/netip"
	"time"
)

// Server holds the settings of the process.
type Server struct {
	// Dir is the absolute path of the conf directory.
	Dir string
	// ControlDir holds the socket through which commands reach the running server.
	ControlDir string

	// Host is the address to bind: loopback when canal.ip is absent, and empty (everywhere) when it is empty.
	Host string
	Port int
	// Mode is that of the destinations that set none. NoClientPort keeps Port shut even for those in ModeTCP.
	Mode         string
	NoClientPort bool
	// MetricsPort is 0 when turned off.
	MetricsPort int
	// AllowedPeers are public, and yet served by a port that is bound everywhere and has no password.
	AllowedPeers []netip.Prefix
	User         string
	// PasswordHash is SHA1(SHA1(password)), or nil.
	PasswordHash []byte

	// TLS is nil for a plain client port.
	TLS     *tls.Config
	Cluster Cluster

	AutoScan     bool
	ScanInterval time.Duration

	// Warnings are for the log.
	Warnings []string

	listed    []string
	overrides []*layer
	// translated, if set, holds every setting, and no file is read.
	translated *layer
}

// BindsEverywhere reports whether Host stands for all of the machine's addresses.
func (s *Server) BindsEverywhere() bool { return s.Host == "" || net.ParseIP(s.Host).IsUnspecified() }

// Instance holds the settings of one destination.
type Instance struct {
	Name string
	// Subscriptions names the further consumers that the destination declares, each as destination@name.
	Subscriptions []string
	// Dir is the destination's directory under conf.
	Dir string
	// DataDir is the destination's own state directory. It is empty when cursors are kept in memory.
	DataDir     string
	Lazy        bool
	FlushPeriod time.Duration

	// Mode says who takes the changes. MQ is empty unless that is a broker.
	Mode string
	MQ   MQ

	Source    Source
	Standby   Standby
	Detecting Detecting
	Start     Start
	// InitialSnapshot delivers the existing rows on a first start.
	InitialSnapshot bool
	Filter          Filter
	Poll            Poll
	// Joins are statements in ksqlDB's syntax.
	Joins  string
	Buffer Buffer
	// TimeZone is the zone in which TIMESTAMP values are shown.
	TimeZone *time.Location

	// Warnings are for the log.
	Warnings []string
}

// Source says how to reach MySQL.
type Source struct {
	Address        string
	User, Password string
	// ReplicaID is 0 when it should be generated.
	ReplicaID uint32
	// Timeout bounds connecting and silence.
	Timeout time.Duration
	// Formats and Images list the allowed binlog_format and binlog_row_image values, in upper case. Empty allows all.
	Formats, Images []string
	TLS             TLS
}

// Start says where to begin when no cursor is saved, and how to treat one that is.
type Start struct {
	File    string
	Offset  int64
	Time    time.Time
	GTIDSet string
	ByGTID  bool
	// Fallback is how far to go back in time when the source has become another server.
	Fallback time.Duration
	// JumpWhenPurged is canal.auto.reset.latest.pos.mode.
	JumpWhenPurged bool
}

// Filter holds the canal.instance.filter settings.
type Filter struct {
	Tables, BlockedTables string
	Fields, BlockedFields string
	Strict                bool
	Rules, BlockedColumns string
	Where, Changed        string
	// With Inherit, a subscription that withholds other data than its destination has that one's filter as Inherited.
	Inherit   bool
	Inherited *Filter

	DropDCL, DropDML, DropDDL             bool
	DropRows                              bool
	DropInserts, DropUpdates, DropDeletes bool
	DropTransactionEntries                bool
	// DropUnreadableTables is filter.table.error.
	DropUnreadableTables bool
	// ClassifyByKeyword is filter.druid.ddl=false.
	ClassifyByKeyword bool
}

// Buffer sizes the ring and the batches taken from it.
type Buffer struct {
	Size, Unit int
	// CountItems is ITEMSIZE mode.
	CountItems bool
	IsolateDDL bool
}
