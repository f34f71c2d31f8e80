// Package script evaluates a JavaScript or TypeScript config module without Node: esbuild
// bundles it with its local imports, and goja runs it with a time limit and no I/O.
package script

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dop251/goja"
)

const (
	// MaxFileSize bounds a module and each file that it imports, in bytes.
	MaxFileSize  = 8 << 20
	timeLimit    = 5 * time.Second
	maxCallDepth = 2000
)

// Options say what a module can see.
type Options struct {
	// Modules maps a package name to the CommonJS source that stands for it.
	Modules map[string]string
	// StubPackages makes every other package a value that accepts any use and does
	// nothing. Otherwise packages are bundled from node_modules.
	StubPackages bool
	// Source, if set, is JavaScript to use in place of the module's own text.
	Source string
}

// Runtime is a module that has been run. It is not safe for concurrent use.
type Runtime struct {
	VM *goja.Runtime
	// Export is the default export, or module.exports. It is nil when there is none.
	Export goja.Value
}

// Run executes the program. env lies over warden's own environment in process.env.
func (p *Program) Run(env map[string]string) (*Runtime, error) {
	r := &Runtime{VM: goja.New()}
	r.VM.SetMaxCallStackSize(maxCallDepth)
	host := newHost(filepath.Dir(p.Files[0]), env)
	err := r.guard(func() error {
		start, err := r.VM.RunProgram(p.compiled)
		if err != nil {
			return err
		}
		call, _ := goja.AssertFunction(start)
		result, err := call(goja.Undefined(), r.VM.ToValue(host))
		if err != nil {
			return err
		}
		r.Export, err = settle(result)
		return err
	})
	if err != nil {
		return nil, err
	}
	if goja.IsUndefined(r.Export) {
		r.Export = nil
	}
	return r, nil
}

// Call compiles source, a function expression, and calls it with args. A promise is awaited.
func (r *Runtime) Call(source string, args ...goja.Value) (goja.Value, error) {
	function, err := r.VM.RunString("(" + source + ")")
	if err != nil {
		return nil, err
	}
	return r.Invoke(function, args...)
}

// Invoke calls a function of the module under the time limit. A promise is awaited.
func (r *Runtime) Invoke(function goja.Value, args ...goja.Value) (result goja.Value, err error) {
	call, ok := goja.AssertFunction(function)
	if !ok {
		return nil, fmt.Errorf("%s is not a function", function)
	}
	err = r.guard(func() error {
		if result, err = call(goja.Undefined(), args...); err == nil {
			result, err = settle(result)
		}
		return err
	})
	return result, err
}

// settle unwraps a promise. goja has run every pending job by the time a call returns.
func settle(value goja.Value) (goja.Value, error) {
	object, ok := value.(*goja.Object)
	if !ok || object.ExportType() != promiseType {
		return value, nil
	}
	promise, _ := object.Export().(*goja.Promise)
	switch promise.State() {
	case goja.PromiseStateFulfilled:
		return promise.Result(), nil
	case goja.PromiseStateRejected:
		return nil, errors.New(promise.Result().String())
	}
	return nil, errors.New("it waits for a promise that never settles; there are no timers and no I/O here")
}

func (r *Runtime) guard(run func() error) (err error) {
	timer := time.AfterFunc(timeLimit, func() { r.VM.Interrupt(nil) })
	defer timer.Stop()
	// Looking at a thrown value runs more of the user's code, and goja panics if that fails.
	defer func() {
		if recover() != nil {
			err = errors.New("it threw a value that cannot be shown; throw an Error")
		}
	}()
	err = run()
	var (
		interrupted *goja.InterruptedError
		overflow    *goja.StackOverflowError
		thrown      *goja.Exception
	)
	switch {
	case errors.As(err, &interrupted):
		return fmt.Errorf("still running after %s; look for an endless loop", timeLimit)
	case errors.As(err, &overflow):
		return fmt.Errorf("calls nest more than %d deep; look for endless recursion", maxCallDepth)
	case errors.As(err, &thrown):
		return errors.New(thrown.Value().String() + place(thrown))
	}
	return err
}

// place names the innermost line of the user's own code on the exception's stack.
func place(thrown *goja.Exception) string {
	for _, frame := range thrown.Stack() {
		if at := frame.Position(); at.Line > 0 && filepath.Ext(at.Filename) != "" && !strings.Contains(at.Filename, ":") {
			return fmt.Sprintf(" (%s:%d)", at.Filename, at.Line)
		}
	}
	return ""
}

func environment(overrides map[string]string) map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	for name, value := range overrides {
		env[name] = value
	}
	return env
}
