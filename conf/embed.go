// Package conf gives the starter configuration to the init command and to make dist.
package conf

import "embed"

// Starter names each file, since a server that runs from the source tree keeps its state beside them.
//
//go:embed canal.properties example/instance.properties
var Starter embed.FS
