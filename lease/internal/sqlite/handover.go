package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"os"

	"warden/internal/store"
)

var errHandedOver = errors.New("this machine has joined a lab since this warden started\n  run the command again")

// YieldTo makes the store grant nothing while a file exists, which says that a lab is in charge of
// the devices. Call it before any other method.
func (s *Store) YieldTo(marker string) { s.marker = marker }

// checkInCharge is called with the write lock held, as the marker is made under it.
func (s *Store) checkInCharge() error {
	if _, err := os.Lstat(s.marker); err == nil {
		return errHandedOver
	}
	return nil
}

// HandOver gives take all that is on record, while nobody else can write. take makes the marker.
// If it succeeds, the records of devices are forgotten here, so that none is handed over twice.
func (s *Store) HandOver(ctx context.Context, take func(store.State, []store.Use, []store.Up) error) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		state, _, stateErr := loadState(tx)
		uses, usesErr := loadLastUses(tx)
		ups, upsErr := loadUps(tx)
		if err := errors.Join(stateErr, usesErr, upsErr); err != nil {
			return err
		}
		if err := take(state, uses, ups); err != nil {
			return err
		}
		return announce(tx, `DELETE FROM quarantines; DELETE FROM last_uses; DELETE FROM up_devices; DELETE FROM waiters`)
	})
}
