package lease

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// totalMemory is in bytes, and 0 when unknown.
func totalMemory() uint64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // Totalram has 32 bits on some processors
}

// freeMemory returns what could be had without swapping, caches included.
func freeMemory() (bytes uint64, known bool) {
	info, _ := os.ReadFile("/proc/meminfo")
	_, rest, _ := strings.Cut(string(info), "MemAvailable:")
	var kib uint64
	_, err := fmt.Sscan(rest, &kib)
	return kib << 10, err == nil
}
