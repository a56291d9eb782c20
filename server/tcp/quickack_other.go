//go:build !linux

package tcp

func acknowledgeNow(uintptr) {}
