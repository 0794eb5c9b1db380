package lab

import "github.com/crawler/crawler/lab/internal/trial"

// The parts of the lesson.
const (
	lesson = "docs/strategies.md"

	onTheSet     = lesson + "#one-seen-set"
	onMarking    = lesson + "#mark-before-you-fetch"
	onOneStep    = lesson + "#test-and-mark-in-one-step"
	onEnding     = lesson + "#count-the-unfinished-work"
	onCopiedLock = lesson + "#a-copied-lock"
	onMutex      = lesson + "#mutex-shared-memory"
	onChannel    = lesson + "#channel-a-master-and-workers"
	onPool       = lesson + "#pool-a-bound-on-the-workers"
	onDepth      = lesson + "#a-depth-limit"
	onMistakes   = lesson + "#the-classic-mistakes"
)

// advise returns what to do about a cause, and the part of the lesson that teaches it.
func advise(cause trial.Cause) (advice, part string) {
	switch cause {
	case trial.NoSet:
		return "Keep a set of the URLs that have been seen, and skip those that are in it.", onTheSet
	case trial.OwnSet:
		return "Make one set, and give it to every goroutine.", onTheSet
	case trial.FirstUnmarked:
		return "Put the first URL in the set before the crawl begins.", onTheSet
	case trial.Refetch:
		return "Fetch a page once, and keep its links if you may need them again.", onTheSet
	case trial.LateMark:
		return "Mark a URL before you fetch it.", onMarking
	case trial.TwoSteps:
		return "Test and mark in one step, with no unlock or go statement in between.", onOneStep
	case trial.NoWait, trial.Timer:
		return "Count the unfinished work, and wait until there is none.", onEnding
	case trial.LateAdd:
		return "Call Add before the go statement, for every goroutine.", onEnding
	case trial.NoAdd:
		return "Call Add once for each Done. The first call of the crawler needs one too.", onEnding
	case trial.EarlyClose:
		return "Close a channel only when every goroutine that sends on it has finished.", onEnding
	case trial.NoDone:
		return "Call Done once for each Add, on every path.", onEnding
	case trial.NoSender:
		return "Count what is still to come, or close the channel when all is done.", onEnding
	case trial.SilentWorker:
		return "Report on every path, even for a page that fails.", onChannel
	case trial.NoReceiver:
		return "A buffer of any fixed size can fill, so each send needs a receiver that is not itself waiting to send.", onPool
	case trial.KeptLock:
		return "Unlock on every path, and before you lock again.", onMutex
	case trial.HeldLock:
		return "Give the lock back before Fetch.", onMutex
	case trial.OneAtATime:
		return "Start a goroutine for every link before you wait for any.", onMutex
	case trial.Unguarded:
		return "Hold one and the same lock at both places, or wait for one to finish before the other.", onMutex
	case trial.CopiedLock:
		return "Pass a pointer, and give methods a pointer receiver.", onCopiedLock
	case trial.LongPath:
		return "Go level by level, or keep each page's best depth and its links.", onDepth
	case trial.TooShallow, trial.TooDeep:
		return "Check where you test the depth.", onDepth
	}
	return "", onMistakes
}
