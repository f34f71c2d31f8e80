package lab

import (
	"fmt"
	"regexp"
	"sync"
)

// What the database says of a host reaches ssh, which expands % and $ in a path, splits it at colons,
// and may put the user's and host's names in a ProxyCommand. So both are held to plain forms.
var (
	addressForm = sync.OnceValue(func() *regexp.Regexp {
		const name = `\w[\w.-]*`
		return regexp.MustCompile(`^((` + name + `@)?(` + name + `|[0-9a-fA-F:]+)|ssh://(` + name + `@)?` + name + `(:\d{1,5})?)$`)
	})
	folderForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/[\pL\pM\pN_ ./@+,-]*$`) })
)

// maxRelayDir leaves room for a socket's name within the 103 bytes that macOS allows its path.
const maxRelayDir = 68

func checkAddress(address string) error {
	if !addressForm().MatchString(address) {
		return fmt.Errorf("%q is not an SSH address; write HOST, USER@HOST or ssh://USER@HOST:PORT", address)
	}
	return nil
}

func checkRelayDir(dir string) error {
	if !folderForm().MatchString(dir) || len(dir) > maxRelayDir {
		return fmt.Errorf("%q cannot hold sockets for ssh, which takes a path of up to %d bytes of letters, digits, spaces and _./@+,-", dir, maxRelayDir)
	}
	return nil
}
