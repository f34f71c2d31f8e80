// Package devices drives iOS simulators, Android emulators and headless browsers through one interface.
package devices
