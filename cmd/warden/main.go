// Command warden picks the end-to-end flows that a change can break, leases devices,
// runs the flows and gates the change.
package main

import (
	"fmt"
	"os"

	"warden/internal/exit"
	"warden/internal/text"
)

func main() {
	err := execute(os.Args[1:])
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, "warden:", text.Lines(err.Error()))
	}
	os.Exit(exit.Code(err))
}
