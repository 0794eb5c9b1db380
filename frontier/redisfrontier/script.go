package redisfrontier

import (
	"context"
	"crypto/sha256"
	_ "embed" // The script is embedded.
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/crawler/crawler/frontier"
)

// version is that of the stored format, which frontier.lua describes.
const version = "2"

var (
	//go:embed frontier.lua
	source string
	script = redis.NewScript(source)
)

// run runs the script, and tries again for up to maxOutage while mayPass accepts
// the error. Every operation can be repeated without harm.
func (f *Frontier) run(ctx context.Context, req request, mayPass func(error) bool) (*reply, error) {
	start := time.Now()
	for pause := 10 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, maxWait) {
		values, err := script.Run(ctx, f.client, f.keys, req...).Slice()
		switch {
		case err == nil:
			r := &reply{values: values}
			return r, f.describe(r.status())
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !mayPass(err) || f.maxOutage <= 0:
			return nil, f.describe(err)
		case time.Since(start) >= f.maxOutage:
			return nil, f.describe(fmt.Errorf("the server has been unavailable for %v: %w", f.maxOutage, err))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// isNotReady reports whether the server is there, but is loading its data or
// cannot write to its disk.
func isNotReady(err error) bool {
	return redis.HasErrorPrefix(err, "LOADING") || redis.HasErrorPrefix(err, "MISCONF")
}

// isOutage reports whether the server is away for now. Other errors are refusals, which a repeat would meet again.
func isOutage(err error) bool {
	if _, answered := errors.AsType[redis.Error](err); !answered {
		return !errors.Is(err, redis.ErrClosed)
	}
	return isNotReady(err) || slices.ContainsFunc([]string{
		"BUSY", "READONLY", "MASTERDOWN", "NOREPLICAS", "max number of clients",
		"CLUSTERDOWN", "TRYAGAIN", "MOVED", "ASK",
	}, func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
}

// A request is the script's ARGV.
type request []any

// appendTasks appends the number of tasks, their digests, and the rest of each.
// With the digests side by side, the script looks them all up in one command.
func (r request) appendTasks(tasks []frontier.Task) request {
	r = append(slices.Grow(r, 1+2*len(tasks)), len(tasks))
	for _, t := range tasks {
		// 128 bits give a billion keys about one chance in 10^21 of any collision.
		sum := sha256.Sum256([]byte(t.Key))
		r = append(r, sum[:16])
	}
	for _, t := range tasks {
		r = append(r, encodeTask(t))
	}
	return r
}

func encodeTask(t frontier.Task) []byte {
	const fixedBytes = 4 + 3*4 + 1 // The depth, three lengths and a flag.
	b := make([]byte, 0, fixedBytes+len(t.Host)+len(t.Key)+len(t.Data))
	b = binary.BigEndian.AppendUint32(b, uint32(t.Depth))
	b = appendSized(b, t.Host)
	b = appendSized(b, t.Key)
	b = appendSized(b, t.Data)
	if t.Urgent {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendSized[S string | []byte](b []byte, s S) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(s))), s...)
}

// microseconds rounds d up, so that nothing happens early.
func microseconds(d time.Duration) int64 {
	if d%time.Microsecond > 0 {
		return d.Microseconds() + 1
	}
	return d.Microseconds()
}

// A reply yields the script's values in order. After a fault it yields zeros.
type reply struct {
	values []any
	err    error
}

func next[T string | int64](r *reply) (value T) {
	ok := len(r.values) > 0
	if ok {
		value, ok = r.values[0].(T)
	}
	if !ok {
		r.values = nil
		r.err = errors.New("the script's reply is malformed")
		return value
	}
	r.values = r.values[1:]
	return value
}

func (r *reply) text() string  { return next[string](r) }
func (r *reply) number() int64 { return next[int64](r) }
func (r *reply) bytes() []byte { return append([]byte(nil), r.text()...) }

func (r *reply) status() error {
	switch r.text() {
	case "settings":
		return &frontier.SettingsError{Stored: r.text(), Given: r.text()}
	case "version":
		return fmt.Errorf("it has format %q and this program reads format %q: use a newer version", r.text(), version)
	case "vanished":
		return errors.New("its keys have vanished: they were deleted or evicted, or the server restarted without them")
	case "replaced":
		return errors.New("another process has begun it afresh")
	}
	return r.err
}
