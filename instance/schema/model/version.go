package model

import (
	"fmt"
	"strings"
)

// ServerOf reads what VERSION() gives.
func ServerOf(version string) (Server, error) {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return Server{}, fmt.Errorf("the server's version %q does not start with three numbers: %w", version, err)
	}
	return Server{MariaDB: strings.Contains(version, "MariaDB"), Version: major*10000 + minor*100 + patch}, nil
}
