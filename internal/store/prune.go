package store

import "time"

const (
	day = 24 * time.Hour
	// BanMemory is how long an expired ban is kept, so that a repeat is punished as one.
	BanMemory      = 7 * day
	alertRetention = 30 * day
	auditRetention = 400 * day
	// Gateways' clocks differ a little, and a spent challenge must stay spent on all of them.
	ticketGrace = time.Hour
)

// Prune deletes what has expired. Nothing depends on it for being refused.
func (tx *Tx) Prune() error {
	for query, kept := range map[string]time.Duration{
		`DELETE FROM changes WHERE at < $1`:                         time.Hour,
		`DELETE FROM sessions WHERE expires_at < $1`:                0,
		`DELETE FROM invites WHERE expires_at < $1`:                 0,
		`DELETE FROM tickets WHERE expires_at < $1`:                 ticketGrace,
		`DELETE FROM locks WHERE expires_at < $1`:                   0,
		`DELETE FROM bans WHERE expires_at > 0 AND expires_at < $1`: BanMemory,
		`DELETE FROM alerts WHERE updated_at < $1`:                  alertRetention,
		`DELETE FROM traffic WHERE at < $1`:                         alertRetention,
		`DELETE FROM audit WHERE at < $1`:                           auditRetention,
	} {
		if err := tx.exec(query, millis(tx.now.Add(-kept))); err != nil {
			return err
		}
	}
	return tx.exec(`DELETE FROM attempts WHERE invite_id <> '' AND invite_id NOT IN (SELECT id FROM invites)`)
}
