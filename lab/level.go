package lab

import (
	"cmp"
	"slices"

	"github.com/crawler/crawler/lab/internal/trial"
)

// The levels. A crawler has the highest that it meets together with all those below it.
const (
	levelFinishes = iota + 1
	levelOnce
	levelParallel
	levelClean
	levelBonus

	topLevel = levelBonus
)

// barredLevel returns the level that a fault keeps a crawler from.
func barredLevel(f trial.Finding) int {
	if f.Kind == trial.Serial {
		return levelParallel
	}
	// The sites without a limit are tried first, and a kind is reported only once.
	// So a fault on a site with a limit is one that shows only under a limit.
	if siteOf(f.Schedule).Limit > 0 {
		return levelBonus
	}
	switch f.Kind {
	case trial.Duplicate, trial.Missed:
		return levelOnce
	case trial.Race, trial.Leak:
		return levelClean
	}
	return levelFinishes
}

func (v *verdict) level() int {
	level := topLevel
	for _, finding := range v.findings {
		level = min(level, barredLevel(finding)-1)
	}
	return level
}

// rootFirst orders faults so that one which may lead to another comes before it.
func rootFirst(a, b trial.Finding) int {
	return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(kindOrder(a), kindOrder(b)))
}

func urgency(f trial.Finding) int {
	if f.Cause == trial.NoSet || f.Cause == trial.OwnSet { // Such a crawl never ends, or fills every buffer.
		return 0
	}
	return barredLevel(f)
}

// kindOrder puts early first, since it leaves goroutines behind, which then panic or wait.
func kindOrder(f trial.Finding) int {
	return slices.Index([]string{
		trial.Early, trial.Panic, trial.Deadlock, trial.Timeout, trial.Duplicate,
		trial.Missed, trial.Serial, trial.Race, trial.Leak, trial.Deep,
	}, f.Kind)
}
