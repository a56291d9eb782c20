// Package starter gives the starter configuration to the init command, the tarball and the image.
// It is a copy of conf/, where a server that runs from the source tree has its real passwords, which must not be shipped.
package starter

import "embed"

// Files is laid out as a conf directory.
//
//go:embed canal.properties example/instance.properties
var Files embed.FS
